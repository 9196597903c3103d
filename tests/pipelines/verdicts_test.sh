#!/usr/bin/env bash
# The rules by which a study's drafts get their verdicts, and how the report shows them.
source "$(dirname "$0")/common.sh"

verdicts() {
  jq -nc -L "$root/data/recipes" --arg study s --arg size s "include \"verdicts\"; $1 | .kind = \"check\"" | bound-check verdicts "${@:2}"
}
# The mean is 2 and its error 0.577. Student's t with 2 degrees of freedom has its 95th percentile at 2.920, so the margin is 1.686.
verdicts '[1, 2, 3] | over_runs | at_most(3.7), at_most(3.6), at_most(0.3), at_least(0.3), at_least(3.7)' |
  holds 'map(.verdict) == ["holds", "inconclusive", "violated", "holds", "violated"] and all(.value == 2 and (.se | near(0.57735; 1e-5)))'
verdicts '[1, null, 3] | over_runs | at_most(9), exactly_at_most(9)' |
  holds_with_errors 'all(.verdict == "inconclusive" and .value == null)'
# Two errors of 0.1 allow a difference of 0.566.
verdicts '{quantity: "q", se: 0.1, value: 1}' >kept
is_quiet verdicts '{quantity: "q", se: 0.1, value: 1.5}' --kept kept
warns 'differs from the kept run' verdicts '{quantity: "q", se: 0.1, value: 1.6}' --kept kept

# Runs with a spread of 0.3 in their mean share prompts with an error of 0.4, and 0.3^2 + 0.4^2 = 0.5^2.
verdicts '[{value: 0.7, se: 0.4}, {value: 1.3, se: 0.4}] | over_runs' | holds '.[0] | (.se | near(0.5; 1e-12)) and .value == 1'
verdicts 'score_ratio({value: 2, se: 0.06}; {value: 4, se: 0.16})' | holds '.[0] | .value == 0.5 and (.se | near(0.025; 1e-12))'

# The gap is 0.5 beyond the allowance. That is clear of our error (1.645 x 0.3), but not of both (1.645 x 0.5).
verdicts '{value: 1.6, se: 0.3} | matches(1; 0.1) | ., .expected_se = 0.4, .value = 1.05' |
  holds 'map(.verdict) == ["violated", "inconclusive", "holds"]'
verdicts '{se: 0.1, value: (0.5, 0.1, 0.9, -0.2, 1.2)} | between(0; 1)' |
  holds 'map(.verdict) == ["holds", "inconclusive", "inconclusive", "violated", "violated"]'

# Equal runs decide only by the sign test: 2^-4 is above 5%, and 2^-5 is below.
verdicts '[range(4) | 0], [range(5) | 0] | over_runs | at_least(0.5), at_most(0.5)' |
  holds 'map(.verdict) == ["inconclusive", "inconclusive", "violated", "holds"]'

# judged SOURCE SCALE FIELDS: the verdicts of a miss and of a hit.
judged() { verdicts "{source: \"$1\", scale: \"$2\", value: (2, 0)} + ${3-{\}} | exactly_at_most(1)" | jq -r .verdict | paste -sd ,; }
while IFS='|' read -r source scale fields expected; do
  [[ $(judged "$source" "$scale" "$fields") == "$expected" ]] || fail "$source at the scale $scale is not $expected"
done <<'END'
published|full|{}|violated,holds
review|exact|{}|violated,holds
published|reduced|{}|not tested,holds
review|other|{}|not tested,holds
recalled|exact|{}|not tested,holds
ours|reduced|{}|violated,holds
ours|smoke|{}|not tested,not tested
published|reduced|{ceiling: true}|not tested,not tested
published|full|{ceiling: true}|violated,holds
published|full|{judged: false}|null,null
END
echo '{"kind": "check", "value": 1, "source": "paper"}' | refuses 2 "unknown source 'paper'" bound-check verdicts

# Only the paper's own claims are counted, and a miss of ours is never called violated.
echo '{"kind": "study", "study": "s", "title": "A <paper>", "summary": "It claims much.", "sizes": {"default": "We ran little."}}' >paper
verdicts '{study: "s", size: "default", statement: "A test."} + (
    {claim: "a", headline: "First.", source: "published", scale: "full", value: 0},
    {claim: "b", headline: "Second.", source: "review", scale: "reduced", value: (0, 2), full_run: "It takes a day."},
    {claim: "c", headline: "Third.", source: "ours", scale: "reduced", value: 2}) | exactly_at_most(1)' >checks
plot-results --report paper checks >report.html
for text in 'A &lt;paper&gt;' 'It claims much. We ran little. We list 2 of its claims.' 'We confirm 1</b>: “<a href="#claim-0">First.' \
  'We contradict none.' '1 holds' '0 violated' '1 not seen at this size' '1 of 2 tests hold' '✗ no<' 'at most 1' 'It takes a day.'; do
  grep -qF "$text" report.html || fail "the report lacks '$text'"
done
refuses 2 'needs `check` rows' plot-results --report paper -o out

# A series keeps its colour, whichever others are drawn.
colour_of_ridge() { jq -nc --args '{kind: "risk", method: $ARGS.positional[], examples: (1, 2), value: 1}' "$@" |
  plot-results --legend model --legend ridge | grep -B 3 '>ridge</text>' | grep -o '#[0-9A-F]\{6\}' | tail -n 1; }
[[ $(colour_of_ridge ridge) == '#D55E00' && $(colour_of_ridge a b ridge) == '#D55E00' ]] || fail 'ridge changes its colour'
