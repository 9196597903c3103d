#!/usr/bin/env bash
# Every recipe at its smoke size, and the report.
source "$(dirname "$0")/common.sh"

for recipe in "$root"/data/recipes/*.mk; do
  study=$(basename "$recipe" .mk)
  [[ -f ${recipe%.mk}/checks.jq ]] || continue
  mkdir "$study"
  run=(env -u MAKEFLAGS make --no-print-directory -j 2 -C "$study" -f "$recipe" SIZE=smoke)
  "${run[@]}" >log 2>said || fail "$(tail said)"
  # The kept rows have the same claims, and say the same of them.
  about='map({claim, source, headline, changed, published}) | unique[]'
  kept=${recipe%.mk}/expected.ndjson
  cmp <(jq -r .claim "$study/checks.ndjson" | uniq) <(jq -r .claim "$kept" | uniq)
  comm -23 <(jq -sc "$about" "$study/checks.ndjson" | sort) <(jq -sc "$about" "$kept" | sort) >stale
  [[ ! -s stale ]] || fail "the kept rows of $study lack: $(<stale)"
  cat "${recipe%.mk}"/expected*.ndjson >kept
  passes 'all(.source and .size and .scale and (.headline | test("^[A-Z].{25,}[.]$")))' <kept
  passes 'all(.verdict != "violated" or .source == "ours" or ((.source | IN("published", "review")) and (.scale | IN("exact", "full"))))' <kept
  passes 'all(.scale == "exact" or (.verdict | IN(null, "not tested", "not run")))' <"$study/checks.ndjson"
  grep -q "^$study: SIZE=smoke takes seconds" said || fail "$study does not say its cost"
  touch finished
  "${run[@]}" >log
  redone=$(find "$study" -type f -newer finished)
  [[ -z $redone ]] || fail "a rerun of $study made these again: $redone"
done

# Every value and error is the release's, and so is every verdict that is not marked as corrected.
# A few steps of training magnify rounding, hence the tolerance.
departures() { jq -rs -L "$root/tests/releases" --slurpfile kept "$1" 'include "compare"; study_departures($kept; 1e-3)' "${@:2}"; }
for kept in "$root"/tests/releases/*/studies.ndjson.gz; do
  departures <(zcat "$kept") ./*/checks.ndjson >changed
  [[ ! -s changed ]] || fail "$(head -n 40 changed)"
done
echo '{"study": "s", "claim": "c", "quantity": "q", "value": 1, "bound": 0, "verdict": "violated"}' >released
for allowed in '., .quantity = "new"' '. + {verdict: "not tested", reason: "r"}' '. + {verdict: "holds", changed: "c"}'; do
  [[ -z $(departures released <(jq -c "$allowed" released)) ]] || fail "$allowed is taken for a break"
done
for broken in '.verdict = "holds"' 'del(.verdict)' '.claim = "d"' '.quantity = "r"' '. + {value: 2, changed: "c"}' '.bound = 2'; do
  [[ $(departures released <(jq -c "$broken" released)) ]] || fail "$broken is not noticed"
done

RESULTS=. run-study report
grep -q 'data:image/svg+xml' report.html
RESULTS=from-kept run-study report KEPT=yes
[[ $(grep -c '<section>' from-kept/report.html) == $(jq -r .study ./*/checks.ndjson | sort -u | wc -l) ]] || fail 'a paper has no paragraph'

# Our own sweep is no part of the dual-model paper's size.
mkdir paper
env -u MAKEFLAGS make -n -C paper -f "$root/data/recipes/dual-model.mk" SIZE=paper >plan 2>said
if grep -q 'runs-paper/gpt2' plan || ! grep -q 'runs-paper/layer' plan; then fail 'the sweeps of the paper size are wrong'; fi

# Verdicts and figures follow the definitions that they share.
env -u MAKEFLAGS make -n -C dual-model -f "$root/data/recipes/dual-model.mk" SIZE=smoke -W "$root/data/recipes/dual-model/measures.jq" >plan
grep -q -- '-o checks.ndjson' plan && grep -q -- '-o ranks.svg' plan || fail 'a change to measures.jq is not followed'

# A relative path starts where run-study is called.
mkdir bert sets
env -u MAKEFLAGS RESULTS=results run-study glue -n GLUE=sets BERT=bert >plan
grep -qF -- "--import $PWD/bert " plan && grep -qF -- "--data $PWD/sets " plan || fail "the folders are not those of $PWD"

# A recipe stops at a row with an error, instead of taking its value for 0.
echo '{"kind": "risk", "error": "value is NaN"}' >>counting/cells.ndjson
if env -u MAKEFLAGS make -C counting -f "$root/data/recipes/counting.mk" SIZE=smoke >log 2>&1; then fail 'a row with an error is judged'; fi
grep -q 'cells.ndjson: a row has an error: value is NaN' log
