#!/usr/bin/env bash
# Bad input gets one clear line and the right exit code, and leaves no output file.
source "$(dirname "$0")/common.sh"

gen-task linear-regression --count 2000 -o prompts
gen-task histogram --count 10 -o tokens
gen-task linear-regression --seed 1 --count 1024 -o training
train training --arch lsa --steps 1 -o model
fit=(train --arch lsa --steps 10 --batch 200 -o out)
score=(eval-risk --baseline ols -o out)

: >empty
head -c 300000 prompts >cut-inside
cat-records prompts --split parts
cat parts/00000[01].safetensors >cut-between
{ head -c 20 prompts && echo '}{' && tail -c +24 prompts; } >damaged
echo '{"x":[[1,2],[3,4]],"y":[1]}' >wrong-shape
echo '{"x":[[1,2],[3,NaN]],"y":[1,2]}' >bare-nan
echo '{"x":[[1,2],[3,"NaN"]],"y":[1,2]}' >nan
while read -r file words; do
  refuses 2 "$words" "${fit[@]}" "$file"
  refuses 2 "$words" "${score[@]}" "$file"
  [[ $file == nan ]] || refuses 2 "$words" cat-records "$file" -o out
done <<'CASES'
missing      missing: cannot be read
empty        empty: is empty
cut-inside   cut-inside: record 2: the stream is cut inside
cut-between  cut after 862 of 2000 prompts
damaged      damaged: record 1: damaged header
wrong-shape  wrong-shape: line 1: 'y' has the shape [1]
bare-nan     bare NaN
nan          nan: line 1: 'x' holds a NaN
CASES
refuses 2 'stdin: is empty' eval-risk model - </dev/null
refuses 2 'has no prompts' eval-risk model
refuses 2 'fewer than --count 3000' "${score[@]}" prompts --count 3000
refuses 2 'draws its own' eval-risk --held-out model prompts
refuses 2 'nothing can be scored' eval-risk prompts
refuses 2 'the prompts have tokens, but the model takes x [N, 5]' eval-risk model tokens
refuses 2 'predicts only at the queries' eval-risk model --held-out --at all
refuses 2 'all the models before the prompts' eval-risk prompts model prompts -o out
{ head -c -4 model && echo 'abc'; } >edited
refuses 2 "delete its 'checksum'" eval-risk edited --held-out

refuses 2 'did you mean --steps?' train --arch lsa --stpes 5 prompts
refuses 2 'valid: linear-regression, sparse-regression' gen-task sparse-regresion
refuses 2 'valid: zero, mean, ols, ridge' eval-risk prompts --baseline rigde
refuses 2 'alpha does not apply to ridge, which takes lambda' eval-risk prompts --baseline ridge:alpha=1
refuses 2 '--sparsity does not apply to histogram' gen-task histogram --sparsity 2
refuses 2 '--width does not apply to lsa' "${fit[@]}" prompts --width 8
refuses 2 '--layers does not apply' train --from model --layers 2 prompts
refuses 2 'not a multiple of --heads' train --arch gpt2 --heads 5 prompts
refuses 2 'matches no parameter; they are: blocks.0.attn.P' "${fit[@]}" prompts --freeze 'embed*'
refuses 2 'not a decimal integer' gen-task histogram --count 0x10
refuses 2 'each option takes one word' gen-task histogram --count 1 2
refuses 2 'needs a value' train --arch lsa --name --steps 5 prompts
refuses 2 'a file of their own' "${fit[@]}" prompts --log prompts
refuses 2 '--seed applies only with' edit-model model --seed 1 -o out
refuses 2 'never end' gen-task histogram -o out
gen-task histogram | refuses 2 'needs an input that ends' train --arch counting --epochs 2
echo '{"stepz": 3}' >config.json
refuses 2 "config.json: unknown option 'stepz'" train --config config.json

gen-task linear-regression | refuses 3 'diverged at step' \
  train --arch lsa --layers 3 --optimizer sgd --lr 50 --clip 0 --checkpoint state --checkpoint-every 1 -o out
cat-records state --describe | holds '.[0].record.step > 0'

cp model earlier
refuses 2 'would be overwritten' eval-risk model --held-out -o model
refuses 2 'would be overwritten' train --from model --log ./model prompts
# shellcheck disable=SC2094  # which is the mistake that must be refused
refuses 2 'would be overwritten' train --arch lsa --log training <training
refuses 2 'does not apply with --split' cat-records prompts --split more -o model
cmp model earlier
echo '{"x":[[1],[2]],"y":[1,2],"weight":[0,0]}' | refuses 2 'no point' train --arch lsa --epochs 1 -o out
emitting=(train prompts --arch lsa --steps 6 --batch 8 --checkpoint emitting)
"${emitting[@]}" --emit-every 2 >/dev/null
refuses 2 '--emit-every 2, and now it is 3' "${emitting[@]}" --emit-every 3 -o out
rm emitting.emitted
refuses 2 'holds 0 of the 2 models' "${emitting[@]}" --emit-every 2 -o out

# Habits from other libraries.
echo '{"input_ids":[1,2],"labels":[1,2]}' | refuses 2 'input_ids, labels' train --arch gpt2 -o out
shifted() { jq -nc "range(64) | {tokens: [range(8)], targets: [range(8) + $1]}" | train --arch gpt2 --steps 1 -o /dev/null 2>&1; }
[[ $(shifted 0) == *'not shifted'* && -z $(shifted 1) ]] || fail "unshifted targets are not told from shifted ones"
