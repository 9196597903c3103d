#!/usr/bin/env bash
# attn-dump, probe, edit-model and the interventions of eval-risk.
source "$(dirname "$0")/common.sh"

fresh() { gen-task "${task[@]}" | train --steps 5 --batch 8 "$@"; }
for arch in counting lsa linear gpt2; do
  task=(linear-regression --dim 3 --examples 4 --queries 2)
  [[ $arch == counting ]] && task=(histogram)
  fresh --arch $arch --layers 2 -o $arch
  few=("$arch" --held-out --count 200)
  for view in --scores --statistics '--singular-values=*' ''; do
    [[ $view == --sing* ]] && input=("$arch") || input=("${few[@]}")
    attn-dump "${input[@]}" ${view:+"$view"} | holds 'all(.kind == "attention" and has("value"))'
  done
  attn-dump "${few[@]}" --hook '*' | cat-records --describe | jq -c '.tensors | keys' | uniq |
    cmp - <(attn-dump $arch --list-hooks | jq -sc 'map(.hook) | sort')
  for threads in 1 3; do
    probe "${few[@]}" --threads $threads >probe$threads
    eval-risk "${few[@]}" --mask-each-head --ablate 'blocks.0.attn.hook_v' --ablation mean --threads $threads >>probe$threads
  done
  cmp probe1 probe3
  holds 'map(select(.kind == "probe") | [.method, .layer]) | unique | length == 6' <probe1
  edit-model $arch --attention relu --layers 1 | cat-records --describe |
    holds '.[0].record | .architecture.blocks[1].attention.normaliser == "relu" and .history[-1].tool == "edit-model"'
done

# Zero weights attend uniformly: the entropy of row t is log t, and the ratios are 1.
task=(linear-regression --examples 1)
fresh --arch gpt2 --layers 1 --heads 1 --init-scale 0 --steps 0 -o uniform
attn-dump uniform --held-out --prompt 7 | holds 'length == 6 and all(.prompts == 1 and (.value * (.query + 1) | near(1; 1e-6)))'
attn-dump uniform --held-out --statistics | holds '[map(.value), [1, 1, 1, (6 | log) / 3]] | transpose | all(.[0] - .[1] | near(0; 1e-6))'
# The scores x_i x_t of the tokens 1, -3 and 2 make rows of (1/4, 3/4).
gen-model gd --dim 1 --steps 1 --rate 0.5 -o gd
echo '{"x":[[1],[-3],[2]],"y":[1,1,0]}' >one
attn-dump gd one --scores | holds 'map(.value) == [1, -3, -3, 9, 2, -6]'
attn-dump gd one --statistics | holds 'map(.value)[:3] == [1, 1, 1.5]'
gen-model gd --dim 4 | attn-dump --singular-values embed.weight | holds 'map(.value * 1e9 | round / 1e9) == [2, 1, 1, 1, 1]'

# One step predicts rate * r * x at the query: 1, 3 and 8 here.
printf '%s\n' '{"x":[[1],[1]],"y":[2,0]}' '{"x":[[1],[1]],"y":[6,0]}' '{"x":[[1],[2]],"y":[8,0]}' >three
under() { eval-risk gd three --per-prompt "${@:2}" | holds "map(select(.intervention).prediction) == $1"; }
under '[0, 0, 0]' --mask-head 0.0
under '[0, 0, 0]' --ablate '*.hook_z'
under '[1, 3, 8]' --ablate '*.hook_z:tokens=example'
under '[4, 4, 4]' --ablate '*.hook_z' --ablation mean
under '[8, 1, 3]' --ablate '*.hook_z' --ablation resample
under '[4, 3, 2]' --patch '*.hook_v' --patch-from <(tac three)
eval-risk gd three --mask-head 0.0 | holds '.[1] | (.delta | near(-74 / 3; 1e-12)) and (.delta_se | near(3529 / 9 | sqrt; 1e-9))'
eval-risk gd three --mask-each-head | holds '.[1] | has("importance") | not'
gen-task --like linear --count 3000 -o many
resampled() { eval-risk linear - --ablate 'blocks.1.hook_resid_mid' --ablation resample; }
cat-records many --format ndjson | resampled | cmp - <(resampled <many)

# Patching the embeddings of one type of token is the same as swapping those tokens.
typed() { jq -nc "range(40) | . as \$i | [range(6) | (. + \$i) % 3] as \$types | [range(6) | (. * . + \$i) % 5] |
  {tokens: ([., \$types] | transpose | map($1)), token_types: \$types, targets: ., vocab: 5}"; }
typed '.[0]' >sequences
typed '(.[0] + 1) % 5' >donors
typed 'if .[1] == 2 then (.[0] + 1) % 5 else .[0] end' >swapped
for arch in gpt2 'counting --mixing bos'; do
  # shellcheck disable=SC2086
  typed '4 - .[0]' | train --arch $arch --layers 1 --width 8 --batch 8 --steps 5 --dtype f64 -o typist
  cat <(eval-risk typist sequences --patch hook_embed:tokens=2 --patch-from donors) <(eval-risk typist swapped) |
    holds 'map(select(.metric == "cross_entropy").value) as [$plain, $patched, $swapped] |
      $patched != $plain and ($patched | near($swapped; 1e-12))'
done
refuses 2 'tokens=3 matches nothing' eval-risk typist sequences --ablate hook_embed:tokens=3
refuses 2 'tokens=0 matches nothing' eval-risk typist - --ablate hook_embed:tokens=0 \
  <<<'{"tokens":[1,2,0],"token_types":[1,1,0],"targets":[1,2,0],"lengths":2}'
refuses 2 'tokens with token_types' eval-risk counting --held-out --ablate hook_embed:tokens=0
refuses 2 'tokens with token_types' eval-risk linear --held-out --ablate hook_embed:tokens=0
refuses 2 "valid: all, a number in the prompts' token_types" eval-risk typist sequences --ablate hook_embed:tokens=last
refuses 2 'valid: all, example, query' eval-risk linear --held-out --ablate hook_embed:tokens=last

# A class that is in the stream is read out; one that is not stays at chance.
probe counting --held-out --count 1000 --target tokens --target targets --hook blocks.0.hook_resid_pre |
  holds 'all(.metric == "accuracy" and if .target == "tokens" then .value == 1 else .value < 0.25 end)'

refuses 2 'valid: hook_embed, blocks.0.hook_resid_pre' attn-dump linear --held-out --hook 'blocks.*.hook_resid'
refuses 2 'valid: hook_embed, blocks.0.hook_resid_pre' eval-risk linear --held-out --ablate nothing
refuses 2 'valid: hook_embed, blocks.0.hook_resid_pre' probe linear --held-out --hook nothing
refuses 2 'no layer 2; valid: 0..1' attn-dump linear --held-out --layer 2
refuses 2 'no head 8; valid: 0..7' eval-risk linear --held-out --mask-head 1.8
refuses 2 'no head 8; valid: 0..7' edit-model linear --prune 1.8 -o out
refuses 2 'must keep a head' edit-model gpt2 --prune 1.0 --prune 1.1 -o out
refuses 2 'valid: w, x, y, y_clean, rhat, rhat-x' probe linear --held-out --target features
refuses 2 'valid: all, example, query' probe linear --held-out --tokens y
refuses 2 'valid: blocks.0.attn.P' attn-dump lsa --singular-values W
refuses 2 'x [N, 1] with y [N, 1], but the model takes x [N, 3]' attn-dump linear three
refuses 2 'would come from prompts with 2 examples' eval-risk gd three --count 1 --patch hook_embed --patch-from one
refuses 2 'fewer prompts than are scored' eval-risk gd three --patch hook_embed --patch-from <(head -n 2 three)
refuses 2 'several queries' probe gd three --p-probing

# Only the chosen hooks are kept, and a ridge probe keeps only sums.
under_200_mb() {
  "$(type -P time)" -f %M -o peak "$@" >/dev/null
  (($(<peak) < 195000)) || fail "$1 took $(<peak) KiB"
}
under_200_mb attn-dump linear --held-out --count 100000 --hook '*.hook_resid_post'
under_200_mb probe linear --held-out --count 100000 --target w

# What does grow is refused in time: the rows of logistic probes, and the means of long maps.
capped() { (ulimit -v 300000 && exec "$@" --threads 1 --device cpu); }
refuses 2 'lower --class-rows' capped probe counting --held-out --count 100000 --class-rows 1000000
gen-task linear-regression --dim 1 --examples 2400 --count 1 -o long
refuses 2 'averaging these maps' capped attn-dump gd long

# A logistic probe of states that overflowed has no accuracy.
gen-task histogram | train --arch counting --mixing dot --steps 0 --init-scale 1e20 | probe --held-out --count 50 |
  holds_with_errors 'map([.layer, has("value"), has("error")]) | unique == [[0, true, false], [1, false, true]]'

# A selection of nothing is an error, and edits that differ are labelled differently.
refuses 2 'there is no map' attn-dump gd - <<<'{"x":[[1]],"y":[1]}'
refuses 2 'has no query tokens' eval-risk linear --held-out --ablate '*hook_k:tokens=query'
refuses 2 'both kept and pruned' edit-model linear --keep 0.1 --prune 0.1
edit-model linear --attention relu --layers 0 | edit-model --attention softmax --layers 1 |
  eval-risk --held-out --count 2 | holds 'all(.model.attention == "relu,softmax")'
jq -c '.year = 1' three three | probe gd - --target year | holds 'all(.metric == "accuracy")'
[[ $(eval-risk gpt2 --held-out --count 9 --mask-each-head | plot-results | grep -c 'examples = ') -le 1 ]] || fail 'a map for each position'

# Options of attention are refused where a layer has another mixer.
gen-task linear-regression --count 64 -o few
shifting=(train few --arch gpt2 --layers 2 --width 8 --steps 1)
"${shifting[@]}" --mixer token-shift -o shift-all
"${shifting[@]}" --layer 0:mixer=token-shift,bias=true -o shift-first
eval-risk shift-all --held-out --count 8 | holds 'all(.model | .mixer == "token-shift" and (has("heads") or has("attention") | not))'
edit-model shift-first --attention relu | eval-risk --held-out --count 8 | holds 'all(.model.attention == "none,relu")'
refuses 2 'layer 0 has no attention; its mixer is token-shift' edit-model shift-first --attention linear --layers 0 -o out
refuses 2 'layer 0 has no attention' edit-model shift-all --uniform 0.5 -o out
refuses 2 'layer 0 has no attention' eval-risk shift-first --held-out --mask-head 0.0
warns 'masks nothing' eval-risk shift-all --held-out --count 8 --mask-each-head
refuses 2 'heads does not apply to a layer with the mixer token-shift, which takes bias' "${shifting[@]}" --layer 0:mixer=token-shift,heads=4
refuses 2 'cannot be tied to attention' "${shifting[@]}" --layer 1:mixer=token-shift,tied-to=0
