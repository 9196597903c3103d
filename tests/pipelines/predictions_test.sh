#!/usr/bin/env bash
# What eval-risk --per-prompt writes of a model, given back as --predictions, gets that model's rows.
source "$(dirname "$0")/common.sh"

# same_rows METRICS ARGUMENT..: the model and the file named mine have equal rows of just these metrics.
same_rows() {
  eval-risk "${@:2}" 2>stderr.txt | holds '
    def rows(f): map(select(.method == "model" and f and (.metric | test("'"$1"'"))) | del(.model, .step));
    map(select(.model.name == "mine") | .metric | test("'"$1"'")) as $expected
    | [rows(.model.name == "mine"), rows(.model.name != "mine")] | transpose
    | length > 0 and ($expected | all) and all(.[1] as $own | .[0]
      | del(.value, .se) == ($own | del(.value, .se)) and (.value | near($own.value; 1e-9)) and (.se | near($own.se; 1e-9)))'
}
fit() {
  gen-task "$@" | train --arch gpt2 --layers 1 --width 8 --heads 2 --batch 4 --steps 3 -o model
  gen-task "$@" --split test --count 40 -o prompts
  eval-risk model prompts --per-prompt -o mine.ndjson
}

fit linear-regression --dim 2 --examples 4 --noise 0.3
same_rows 'mse|excess' model prompts --predictions mine.ndjson --baseline ols
same_rows 'mse|excess' prompts model --predictions mine.ndjson --at queries
same_rows 'mse|excess' model --held-out --count 40 --predictions mine.ndjson
cat-records mine.ndjson --format csv -o mine.csv
same_rows 'mse|excess|pearson' model prompts --predictions mine.csv --metric pearson
# Models that stream do not repeat the file's rows, and baselines cover the positions that it has.
eval-risk prompts model model --predictions mine.csv | holds 'map(select(.model.name == "mine")) | length == 10'
eval-risk prompts --predictions mine.csv --baseline ols | holds 'map(select(.method == "ols")) | length == 10'

eval-risk model prompts --per-prompt --baseline ols -o both
refuses 2 'keep one method' eval-risk prompts --predictions both
gen-task linear-regression --dim 2 --examples 4 --noise 0.3 --count 40 --seed 5 |
  refuses 2 "its 'y' differs" eval-risk --predictions mine.ndjson
jq -c 'if .prompt == 7 then del(.prediction) | .error = "not finite" else . end' mine.ndjson >gap
refuses 2 'has no prediction' eval-risk prompts --predictions - <gap
refuses 2 'is a model' eval-risk prompts --predictions model
refuses 2 'standard input' eval-risk --predictions - <prompts

# The prompts that tuned a baseline have no rows, which is enough only where they are set aside again.
cat-records prompts --format ndjson | jq -c '{x, y}' >own
eval-risk model own --per-prompt --baseline ridge 2>/dev/null | jq -c 'select(.method == "model")' >mine.ndjson
same_rows mse model own --predictions mine.ndjson --baseline ridge
refuses 2 'is for prompt 8 where prompt 0 is due' eval-risk own --predictions mine.ndjson

fit linear-classification --dim 2 --examples 4
same_rows 'accuracy|f1' model prompts --predictions mine.ndjson --metric f1
fit markov-tokens --length 6
same_rows 'mse|excess|accuracy' model prompts --predictions mine.ndjson --at all
fit induction --length 12
same_rows accuracy model prompts --predictions mine.ndjson

# As many classes as tokens: one list of fractions is logits for a label, and else draws a warning.
echo '[0.5,2.5,0.5]' >list
echo '{"tokens":[2,0,2],"label":1}' | eval-risk --predictions list | holds 'risk("model"; "cross_entropy").value | near(1 + 2 * (-2 | exp) | log; 1e-12)'
echo '{"tokens":[2,0,2],"targets":[0,2,1]}' | warns 'so they get mse' eval-risk --predictions list

# A table's rows are in the units of its target.
awk 'BEGIN { print "a,b,price"; for (i = 0; i < 200; ++i) print i % 17 "," i * 7 % 23 "," 1000 + 3 * i }' >table.csv
fit table table.csv --target price --examples 3
same_rows mse model prompts --predictions mine.ndjson
head -n 150 table.csv >other.csv
gen-task table other.csv --target price --examples 3 --split test --count 40 |
  refuses 2 'in a command of their own' eval-risk model - --predictions mine.ndjson
