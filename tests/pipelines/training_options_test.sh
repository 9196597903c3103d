#!/usr/bin/env bash
# LSTM and GRU, loops, Muon, --validate and --recipe, through the tools.
source "$(dirname "$0")/common.sh"

gen-task linear-regression --dim 3 --examples 4 --noise 0.1 --count 96 -o prompts
gen-task linear-regression --dim 3 --examples 4 --noise 0.1 --count 40 --split test -o others
small=(--arch gpt2 --layers 1 --width 8 --batch 8 --lr 0.01 --warmup 0)

# Trained on 8 bits, a recurrence keeps the parity of 40.
for mixer in lstm gru; do
  gen-task parity --running --length 8 |
    train --arch gpt2 --layers 1 --width 16 --mixer $mixer --positions none --batch 32 --lr 0.02 --warmup 20 --steps 400 |
    eval-risk - <(gen-task parity --running --length 40 --count 64) 2>/dev/null | holds 'risk("model"; "accuracy").value > 0.95'
  refuses 2 'cannot take the mask' train prompts "${small[@]}" --mixer $mixer --mask full
  refuses 2 'cannot take the mask' train prompts "${small[@]}" --layers 2 --layer 0:mixer=$mixer --mask prefix
done
gen-task parity --scratch-pad --length 3 | train --arch gpt2 --layers 1 --width 32 --mixer gru --batch 32 --lr 0.01 --warmup 20 --steps 300 --emit-at 0 |
  eval-risk --held-out --count 200 --generate --baseline bayes |
  holds 'map([.method, .metric]) == [["model", "exact_match"], ["bayes", "exact_match"], ["model", "exact_match"]] and .[0].value < 0.5 and .[1].value == 1 and .[2].value == 1'

# Loops. An early model has the number that it was then trained with.
looped=("${small[@]}" --steps 12 --loops 4 --loops-start 2 --loops-in-loss 2)
train prompts "${looped[@]}" --log log --emit-at 5 -o models
holds 'map(.loops) == [2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4]' <log
cat-records models --describe | holds 'map(.record.architecture.blocks | length) == [3, 4]'
eval-risk models others --at queries | holds 'map(select(.metric == "mse") | .loops // .model.loops) == [3, 4]'
train prompts "${looped[@]}" -o looped
train prompts "${small[@]}" --steps 12 -o plain
eval-risk looped others --at queries --loops 1,4,9 --baseline zero >rows
holds 'map(select(.metric == "mse")) | map(.loops) == [1, 4, 9, null] and (map(.value) | unique | length) == 4' <rows
cat-records rows --group-by model.width | holds 'map(select(.metric == "mse") | .loops) == [1, 4, 9, null]'
eval-risk looped others --at queries | jq -c '[.value, .model]' | cmp - <(jq -c 'select(.loops == 4) | [.value, .model]' rows)
[[ $(jq .model.parameters log | uniq) == $(eval-risk plain others | jq .model.parameters | uniq) ]] || fail 'loops added weights'
train prompts "${small[@]}" --steps 12 --loops 1 | eval-risk - others | jq .value | cmp - <(eval-risk plain others | jq .value)
train prompts --from looped --steps 1 | cat-records --describe | holds '.[0].record | .options.loops == 4 and (.options | has("loops-start") | not)'
train prompts --from looped --steps 1 --loops 6 | cat-records --describe | holds '.[0].record.architecture.blocks | length == 6'

# Each loop has hooks of its own, so an activation that is patched with itself changes nothing.
eval-risk looped others --at queries --patch 'blocks.*.hook_attn_out' --patch-from others | holds 'map(.delta // empty) == [0, 0]'
eval-risk looped others --at queries --mask-each-head | holds 'map(select(.metric == "mse") | .layer // empty) == [0, 0, 1, 1, 2, 2, 3, 3]'
probe looped others --target w --tokens query | holds 'any(.layer == 3)'

edit-model looped --prune 2.0 -o pruned
refuses 2 'loops differ' eval-risk pruned others --loops 5
refuses 2 'looped model' edit-model looped --cut 1
refuses 2 'loop-layers' edit-model looped --export out
refuses 2 'trained with it' eval-risk plain others --loops 2
refuses 2 'no model' eval-risk others --loops 2 --baseline zero
refuses 2 'only with --loops' train prompts "${small[@]}" --loops-in-loss 2
refuses 2 'more than the 2 loops' train prompts "${small[@]}" --loops 2 --loops-in-loss 3
refuses 2 'more than the 2 loops' train prompts "${small[@]}" --loops 2 --loops-start 3
refuses 2 'does not get from 2 to 4 loops in 12 steps' train prompts "${looped[@]}" --loops-every 6
refuses 2 'more than the limit' train prompts --arch gpt2 --layers 3 --loops 9000
refuses 2 'cannot loop' train <(gen-task histogram --length 5) --arch counting --loops 2

# Muon.
refuses 2 'without --optimizer muon' train prompts "${small[@]}" --muon-lr 0.1
refuses 2 'Muon has nothing to do' train prompts --arch lsa --optimizer muon
refuses 3 'diverged' train prompts "${small[@]}" --steps 12 --optimizer muon --muon-lr 1e30
train prompts --arch mamba2 --layers 1 --width 8 --batch 8 --steps 2 --optimizer muon --weight-decay 0.1 --loops 2 -o recurrent
train prompts --from plain --batch 8 --steps 3 --optimizer muon --freeze '!(*.up.weight)' -o tuned
tensor() { cat-records "$1" --tensor "blocks.0.mlp.$2.weight" --format npy; }
cmp <(tensor plain down) <(tensor tuned down)
! cmp -s <(tensor plain up) <(tensor tuned up) || fail 'Muon did not train'

# Validation changes no byte of the model, and is eval-risk's score of the model at that step. A resumed run gives the same log.
for device in cpu emulated; do
  run=(train "${looped[@]}" --optimizer muon --dropout 0.1 --loss-on queries --device "$device")
  validated=("${run[@]}" --validate others --validate-every 5 --log-every 4)
  "${run[@]}" prompts -o expected
  "${validated[@]}" prompts --log log | cmp - expected
  holds 'map([.step, has("validation_loss")]) == [[4, false], [5, true], [8, false], [10, true], [12, true]]' <log
  "${run[@]}" prompts --emit-every 5 | eval-risk others - --device "$device" | cat - log |
    holds 'group_by(.step) | map(map(select(.metric == "mse" or .validation_loss)) | select(length == 2)) |
           length == 3 and all(.[1] as $log | .[0] | (.value | near($log.validation_loss; 1e-9)) and (.se | near($log.validation_loss_se; 1e-9)))'
  rm -f checkpoint
  cat-records prompts --count 60 | refuses 2 'the input ends' "${validated[@]}" --log again --checkpoint checkpoint -o out
  refuses 2 'validate' "${validated[@]/others/prompts}" prompts --log again --checkpoint checkpoint -o out
  "${validated[@]}" prompts --log again --checkpoint checkpoint --threads 1 | cmp - expected
  cmp log again
done
# Its fields are measurements, which do not split the curve of the loss.
plot-results log | cmp - <(jq -c 'del(.loops, .validation_loss, .validation_loss_se)' log | plot-results)

# is_eval_risks TRAIN_OPTIONS..: the last row's validation is that of eval-risk --held-out.
is_eval_risks() {
  train "${small[@]}" "$@" --validate held-out --validate-count 30 --log log -o model
  eval-risk model --held-out --count 30 | cat - log |
    holds '.[-1] as $log | (risk("model"; "accuracy").value | near($log.validation_accuracy; 1e-9)) and
           (risk("model"; "cross_entropy").value | near($log.validation_loss; 1e-6))'
}
gen-task markov-tokens --length 9 | is_eval_risks --steps 3
gen-task modular-addition | is_eval_risks --steps 3
jq -nr '"a,b,kind", (range(200) | "\(sin),\(. % 7),\(["warm", "cold"][. % 2])")' >table.csv
gen-task table table.csv --target kind --examples 4 2>/dev/null | is_eval_risks --steps 3 --loss-on queries
holds '.[-1] | has("validation_loss_se") | not' <log

logged=(train prompts "${small[@]}" --steps 4 --log log)
"${logged[@]}" --validate <(gen-task linear-regression --dim 3 --examples 4 --seed 1) -o model
warns 'flatters' "${logged[@]}" --validate prompts -o model
refuses 2 'name a file for them' train prompts "${small[@]}" --validate others
refuses 2 'only with --validate' "${logged[@]}" --validate-every 2
refuses 2 'missing' "${logged[@]}" --validate missing
refuses 2 'fewer than --validate-count 41' "${logged[@]}" --validate others --validate-count 41
refuses 2 'but the model takes' "${logged[@]}" --validate <(gen-task linear-regression --dim 4 --count 2)
refuses 2 'longer than' "${logged[@]}" --validate <(gen-task linear-regression --dim 3 --examples 9 --count 2)
refuses 2 'found a model' "${logged[@]}" --validate plain
refuses 2 'others' train prompts "${small[@]}" --validate others --log others
refuses 2 'held-out needs prompts of gen-task' train "${small[@]}" --log log --validate held-out <<<'{"x":[[1],[2]],"y":[1,2]}'

# The recipe is only other defaults, as the manual lists them.
fast=(--layers 6 --width 48 --optimizer muon --muon-lr 0.02 --momentum 0.85 --lr 0.005 --weight-decay 0.02 --warmup 100 --schedule linear)
for arch in gpt2 llama; do
  train prompts --arch $arch --recipe fast --batch 32 --steps 3 --threads 3 | cmp - <(train prompts --arch $arch "${fast[@]}" --batch 32 --steps 3 --threads 1)
done
train prompts --arch gpt2 --recipe fast --layers 2 --momentum 0.5 --lr 0.25 --epochs 1 | cat-records --describe |
  holds '.[0].record.options | [.layers, .width, .momentum, .["muon-lr"], .steps] == [2, 48, 0.5, 1, 2]'
refuses 2 '2000 steps of 64' train prompts --arch gpt2 --recipe fast
refuses 2 'fast starts from --layers 6 --width 48: --width 48 is not' train prompts --arch gpt2 --recipe fast --heads 5 --epochs 1
refuses 2 'it is for gpt2' train prompts --arch lsa --recipe fast
train prompts --from plain --recipe fast --steps 1 | cmp - <(train prompts --from plain "${fast[@]:4}" --steps 1)
refuses 2 'rates are for Muon' train prompts --arch gpt2 --recipe fast --optimizer adam
