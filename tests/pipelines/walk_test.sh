#!/usr/bin/env bash
# A seeded random walk over valid combinations of options. At each stop the same invariants must hold.
# A new option joins by a line or a word in the tables. WALK_SEED and WALK_STOPS give a longer walk.
source "$(dirname "$0")/common.sh"
state=${WALK_SEED:-1}

# pick VARIABLE CHOICES: one of the choices, which bars divide. It is not $RANDOM, which differs between versions of bash.
pick() {
  local choices
  IFS='|' read -r -a choices <<<"$2|"
  state=$(((state * 1103515245 + 12345) % 2147483648))
  printf -v "$1" %s "${choices[state / 65536 % ${#choices[@]}]}"
}
# pick_each ARRAY LINES: the words of one choice from each line.
pick_each() {
  local -n words=$1
  local line choice more
  while read -r line; do
    [[ $line ]] || continue
    pick choice "$line"
    read -r -a more <<<"$choice"
    words+=("${more[@]}")
  done <<<"$2"
}

vector_tasks='
linear-regression --noise 0.1|sparse-regression --sparsity 2|quadratic-regression|decision-tree --depth 2|linear-classification|linear-regression --pool 4
--dim 3|--dim 5
--examples 1|--examples 4|--examples 7
|--queries 3'
token_tasks='
histogram --alphabet 9|sorting --alphabet 9|markov-tokens|markov-tokens --order 2|selective-copy --alphabet 4 --copies 1|parity --running
--length 4|--length 7'
vector_models='--arch gpt2|--arch gpt2 --label-token apart|--arch gpt2 --mask prefix|--arch linear|--arch linear --mlp-width 6|--arch llama|--arch llama --kv-heads 1 --qk-norm|--arch llama --rope-size 2 --rope-layout interleaved --head-size 5'
token_models='--arch gpt2|--arch gpt2 --positions none|--arch linear|--arch llama --kv-heads 1|--arch gpt2 --positions sinusoidal --activation swiglu'
# These do not go with every line of `blocks`.
softmax_blocks='
--arch llama|--arch llama --positions alibi|--arch gpt2 --positions rope --norm-kind rms
--width 8 --heads 4 --kv-heads 2|--width 12 --heads 3
--layers 1|--layers 2 --tie-layers|--layers 2 --layer 1:attention-window=2
|--attention-window 3
|--parallel-residual
|--uniform 0.2|--features 6'
# Layer 0 stays attention, whose heads can be pruned.
recurrent_blocks='
--arch gpt2|--arch llama|--arch linear --mask causal
--width 8 --heads 2 --layers 2|--width 12 --heads 3 --layers 2
--layer 1:mixer=linear-recurrence|--layer 1:mixer=mamba2|--layer 1:mixer=deltanet --negative-eigenvalues|--layer 1:mixer=gated-deltanet,groups=1
|--conv 0|--conv 3
|--key-size 2'
blocks='
--width 8 --heads 2|--width 12 --heads 3|--width 16 --heads 2
--layers 1|--layers 2|--layers 2 --tie-layers|--layers 3 --layer 1:mixer=token-shift|--layers 2 --layer 1:mixer=lstm,mask=causal|--layers 2 --layer 1:mixer=gru,size=5,mask=causal
|--norm none|--norm post
|--attention relu|--attention linear|--attention softmax --uniform 0.2|--attention softmax --features 6|--attention softmax --negatives 0.3'
raw_models='
--arch lsa|--arch lsa --params sparse|--arch lsa --attention softmax|--arch attention --skip
--heads 2|--heads 3
--layers 1|--layers 2'
training='
|--optimizer sgd --momentum 0.9|--optimizer adamw --weight-decay 0.1|--optimizer muon
|--dropout 0.2
||--loops 2|--loops 3 --loops-start 1 --loops-in-loss 2
|--clip 0.1|--schedule linear --warmup 2|--init unit
--batch 3|--batch 8'

# agree A B: the same predictions, in the same order.
agree() {
  jq -c '[.prompt, .position, .prediction]' "$1" "$2" | holds \
    '(length / 2) as $n | [.[:$n], .[$n:]] | transpose | all(.[0][:2] == .[1][:2] and (.[0][2] - .[1][2] | fabs) <= 1e-8 * (1 + (.[0][2] | fabs)))'
}

check_stop() {
  local run=(train "${model[@]}" --steps 4 --lr 0.003 --dtype f64)
  gen-task "${task[@]}" --count 32 -o prompts
  gen-task "${task[@]}" --count 4 --split test -o scored
  "${run[@]}" prompts -o model
  eval-risk model scored --per-prompt >plain

  invariant='text equals binary'
  cat-records prompts --format ndjson | "${run[@]}" | cat-records --format ndjson | eval-risk - scored --per-prompt >other
  agree plain other

  invariant='resumed equals unbroken'
  rm -f checkpoint
  cat-records prompts --count 9 | refuses 2 'the input ends' "${run[@]}" --checkpoint checkpoint -o out
  "${run[@]}" prompts --checkpoint checkpoint --threads 1 | cmp - model

  invariant='one backend equals another'
  "${run[@]}" prompts --device emulated | eval-risk - scored --per-prompt --device emulated >other
  agree plain other

  invariant='predictions that are given back are the same'
  eval-risk scored --predictions plain --per-prompt >other
  jq -c '.prediction = (.mean // .prediction)' plain >given
  agree given other

  invariant='pruned equals masked'
  eval-risk model scored --per-prompt --mask-head 0.1 | jq -c 'select(.intervention)' >masked
  edit-model model --prune 0.1 | eval-risk - scored --per-prompt >other
  agree masked other

  invariant='a patch of the whole last stream is the whole gap'
  gen-task "${task[@]}" --count 4 --split test --seed 9 -o corrupt
  attribute model scored --corrupt corrupt --by layer --hook resid_post 2>/dev/null |
    holds '.[-1] | (.value - (.clean - .corrupt) | fabs) <= 1e-8 * (1 + (.value | fabs))'

  # A query's label changes nothing. Where the targets are the next tokens, nor does the last token, but at its own place.
  invariant='no label leaks'
  cat-records scored --format ndjson | jq -c '
    if .x then (.queries // 1) as $q | .y[-$q:] |= map(if . == 0 then 1 else 0 end)
    else .targets |= map(if . < 0 then . else 1 end) | if .task.name == "markov-tokens" then .tokens[-1] |= (if . == 0 then 1 else 0 end) else . end end' >changed
  local before_last='select(.task.name != "markov-tokens" or .position < .task.length - 2)'
  eval-risk model changed --per-prompt | jq -c "$before_last" >other
  jq -c "$before_last" plain >earlier
  agree earlier other
}

for ((stop = 1; stop <= ${WALK_STOPS:-30}; ++stop)); do
  task=() model=()
  pick kind 'vectors|vectors|tokens|raw|modern vectors|modern tokens|recurrent vectors|recurrent tokens'
  # shellcheck disable=SC2154  # pick sets it
  case $kind in
    vectors) pick_each task "$vector_tasks" && pick_each model "$vector_models$blocks" ;;
    tokens) pick_each task "$token_tasks" && pick_each model "$token_models$blocks" ;;
    'modern vectors') pick_each task "$vector_tasks" && pick_each model "$softmax_blocks" ;;
    'modern tokens') pick_each task "$token_tasks" && pick_each model "$softmax_blocks" ;;
    'recurrent vectors') pick_each task "$vector_tasks" && pick_each model "$recurrent_blocks" ;;
    'recurrent tokens') pick_each task "$token_tasks" && pick_each model "$recurrent_blocks" ;;
    raw) pick_each task "${vector_tasks/|linear-classification/}" && pick_each model "$raw_models" ;;
  esac
  [[ $kind == raw ]] && optimisers=${training/|--optimizer muon/} || optimisers=$training # lsa has no matrix for Muon
  pick_each model "$optimisers"
  (
    invariant='it runs'
    trap '(($? == 0)) || echo "not \"$invariant\" for: gen-task ${task[*]} | train ${model[*]}" >&2' EXIT
    check_stop
  )
done
