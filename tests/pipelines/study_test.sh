#!/usr/bin/env bash
# Every recipe at its smoke size, and the report.
source "$(dirname "$0")/common.sh"

for recipe in "$root"/data/recipes/*.mk; do
  study=$(basename "$recipe" .mk)
  [[ -f ${recipe%.mk}/checks.jq ]] || continue
  mkdir "$study"
  run=(env -u MAKEFLAGS make --no-print-directory -j 2 -C "$study" -f "$recipe" SIZE=smoke)
  "${run[@]}" >log
  # The same claims as in the kept run of the default size, and none without a value.
  cmp <(jq -r .claim "$study/checks.ndjson" | uniq) <(jq -r .claim "${recipe%.mk}/expected.ndjson" | uniq)
  holds 'all(has("value") or has("error")) and any(.claim == "constructions" and .verdict == "holds")' <"$study/checks.ndjson"
  touch finished
  "${run[@]}" >log
  redone=$(find "$study" -type f -newer finished)
  [[ -z $redone ]] || fail "a rerun of $study made these again: $redone"
done
plot-results --report ./*/checks.ndjson -o report.html
grep -q 'data:image/svg+xml' report.html

# Verdicts and figures follow the definitions that they share.
env -u MAKEFLAGS make -n -C dual-model -f "$root/data/recipes/dual-model.mk" SIZE=smoke -W "$root/data/recipes/dual-model/measures.jq" >plan
grep -q '>checks.ndjson' plan && grep -q -- '-o ranks.svg' plan || fail 'a change to measures.jq is not followed'

# A relative path starts where run-study is called.
mkdir bert sets
env -u MAKEFLAGS RESULTS=results run-study glue -n GLUE=sets BERT=bert >plan
grep -qF -- "--import $PWD/bert " plan && grep -qF -- "--data $PWD/sets " plan || fail "the folders are not those of $PWD"

verdicts() { jq -nc -L "$root/data/recipes" --arg study none --arg size none "include \"verdicts\"; $1"; }
verdicts '[1, 2, 3] | over_runs | at_most(3.7), at_most(3.6), at_most(0.3), at_least(0.3), at_least(3.7)' |
  holds 'map(.verdict) == ["holds", "inconclusive", "violated", "holds", "violated"]'
verdicts '[{se: 0.1, value: (1.5, 1.6)} | departure_from([{se: 0.1, value: 1}])]' | holds '.[0] | length == 1'
