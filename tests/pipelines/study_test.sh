#!/usr/bin/env bash
# Every recipe at its smoke size, and the report.
source "$(dirname "$0")/common.sh"

for recipe in "$root"/data/recipes/*.mk; do
  study=$(basename "$recipe" .mk)
  [[ -f ${recipe%.mk}/checks.jq ]] || continue
  mkdir "$study"
  run=(env -u MAKEFLAGS make --no-print-directory -j 2 -C "$study" -f "$recipe" SIZE=smoke)
  "${run[@]}" >log
  # The same claims as in the kept run of the default size.
  cmp <(jq -r .claim "$study/checks.ndjson" | uniq) <(jq -r .claim "${recipe%.mk}/expected.ndjson" | uniq)
  touch finished
  "${run[@]}" >log
  redone=$(find "$study" -type f -newer finished)
  [[ -z $redone ]] || fail "a rerun of $study made these again: $redone"
done

# Every value, verdict and error is the release's. A few steps of training magnify rounding, hence the tolerance.
for kept in "$root"/tests/releases/*/studies.ndjson.gz; do
  jq -rs -L "$root/tests/releases" --slurpfile kept <(zcat "$kept") 'include "compare"; row_departures($kept; "study"; 1e-3)' \
    ./*/checks.ndjson >changed
  [[ ! -s changed ]] || fail "$(head -n 40 changed)"
done
plot-results --report ./*/checks.ndjson -o report.html
grep -q 'data:image/svg+xml' report.html

# Verdicts and figures follow the definitions that they share.
env -u MAKEFLAGS make -n -C dual-model -f "$root/data/recipes/dual-model.mk" SIZE=smoke -W "$root/data/recipes/dual-model/measures.jq" >plan
grep -q -- '-o checks.ndjson' plan && grep -q -- '-o ranks.svg' plan || fail 'a change to measures.jq is not followed'

# A relative path starts where run-study is called.
mkdir bert sets
env -u MAKEFLAGS RESULTS=results run-study glue -n GLUE=sets BERT=bert >plan
grep -qF -- "--import $PWD/bert " plan && grep -qF -- "--data $PWD/sets " plan || fail "the folders are not those of $PWD"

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

# A recipe stops at a row with an error, instead of taking its value for 0.
echo '{"kind": "risk", "error": "value is NaN"}' >>counting/cells.ndjson
if env -u MAKEFLAGS make -C counting -f "$root/data/recipes/counting.mk" SIZE=smoke >log 2>&1; then fail 'a row with an error is judged'; fi
grep -q 'cells.ndjson: a row has an error: value is NaN' log
