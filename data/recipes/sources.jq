# Adds to a draft of a `check` row what its study's paper.json says of the claim: see docs/reproduction.md.
# Of the claim's `rows`, the first whose `quantity` matches, as a regular expression, overrides the rest.
. as $draft | $papers[0] as $paper
| ($paper.claims[.claim] // error("paper.json lacks the claim \(.claim)")) as $claim
| ($claim + (first($claim.rows[]? | select(.quantity as $pattern | $draft.quantity | test($pattern))) // {})) as $about
| ($about.scale // $draft.scale // $paper.scale | if type == "object" then .[$draft.size] else . end) as $scale
| . + ($about | {source, headline, changed, statement, note} | del(.[] | nulls))
| .scale = if .size == "smoke" and $scale != "exact" then "smoke" else $scale end
| if $about.judged == false then .judged = false else . end
| if (.scale | IN("smoke", "reduced")) and .source != "ours"
  then .full_run = "make \(.study) SIZE=paper\($paper.arguments // "") takes \($paper.cost.paper) on a CPU." else . end
