#!/usr/bin/env bash
# Numbers that could look right and mean something else: leaks, sorted files, borrowed activations, pools.
source "$(dirname "$0")/common.sh"

# Next-token prompts get a causal mask. Asked for a full one, both tools say what that means.
gen-task markov-tokens --length 9 --count 2048 -o chains
is_quiet train chains --arch counting --mixing lin --steps 8 -o causal
is_quiet eval-risk causal --held-out --count 32
holds 'all(.model.mask == "causal" and .sees_targets == null)' <stdout.txt
warns 'can see later tokens' train chains --arch counting --mask full --steps 8 -o peeking
warns 'can see later tokens' eval-risk peeking --held-out --count 32
holds 'all(.sees_targets)' <stdout.txt
warns 'can see later tokens' probe peeking --held-out --count 32 --target targets
holds 'all(.sees_targets)' <stdout.txt
cat-records chains --count 128 --format ndjson | jq -c '{tokens, targets}' >own
warns 'can see later tokens' train own --arch gpt2 --mask full --steps 2 -o peeking
gen-task histogram --count 64 | train --arch counting --steps 2 | eval-risk --held-out --count 8 | holds 'all(.model.mask == "full" and .sees_targets == null)'

# An answer is right if all its tokens are, and its cross-entropy is their sum. After 0 0 the counts give
# 0 a chance of 3/4, and after 0 0 0 of 4/5.
printf '{"tokens":[0,0,0,%s],"targets":[-1,0,%s,-1],"answers":true}\n' 0 0 1 1 | eval-risk --baseline unigram:symbols=2 --at all |
  holds 'risk("unigram"; "accuracy").value == 0.5 and (risk("unigram"; "cross_entropy").value | near(-(0.75 | log) - ((0.8 | log) + (0.2 | log)) / 2; 1e-12))'

# A file that is sorted, by length or by noise, tunes baselines as well as a shuffled one, and every length is scored.
own() { gen-task linear-regression --dim 6 "$@" --format ndjson | jq -c '{x, y}'; }
for n in 2 20 40; do own --examples $n --count 200 --seed $n; done >by-length
eval-risk by-length --baseline gd | holds 'map(.examples) == [2, 20, 40] and all(.prompts | near(160; 2)) and .[1].value < 0.01'
{ own --examples 6 --count 200 && own --examples 6 --count 800 --noise 3 --seed 1; } >by-noise
eval-risk by-noise --baseline ridge | holds '.[0].lambda >= 0.5'  # the best is near 0.8 * 9 / 6, and 0 for the first fifth
eval-risk by-noise --baseline ridge --per-prompt | jq -c '[.prompt, .y]' >scored
jq -c '.y[-1]' by-noise | jq -s --slurpfile scored scored '. as $y | $scored[] | $y[.[0]] - .[1] | fabs' | holds 'length == 800 and max < 1e-6'
own --examples 6 --count 200 | eval-risk --baseline ridge --per-prompt | holds 'map(.prompt) == [range(40; 200)]'
# The last prompt has inputs three times as large, so the rate that suits the others would blow up on it.
{ own --examples 20 --count 99 && own --examples 20 --count 1 --seed 1 | jq -c '.x |= map(map(3 * .))'; } | eval-risk --baseline gd | holds '.[0].value < 0.01'

# Sorted by class, a probe still learns every class and is scored on each.
for class in 0 1 2 3 4; do for _ in {1..40}; do echo "{\"tokens\":[$class],\"targets\":[$class]}"; done; done >by-class
train by-class --arch gpt2 --layers 1 --width 16 --vocab 5 --classes 5 --steps 0 -o tokens
probe tokens by-class --class-rows 40 --control=false | holds 'all(.value == 1 and .prompts == 40 and .se > 0.03)'

# A probe on a table is scored on other rows than it was fitted to, so it cannot read noise.
awk 'BEGIN { srand(1); print "a,b,c,d,y"; for (i = 0; i < 300; ++i) print rand() "," rand() "," rand() "," rand() "," rand() }' >noise.csv
gen-task table noise.csv --target y --examples 0 | train --arch gpt2 --layers 1 --width 64 --steps 0 -o table
probe table --held-out --target y --tokens query --count 2000 | holds 'map(select(.metric == "relative_error").value) | min > 0.8'

# Activations move between the tokens of a type, wherever they stand. Patching the embedding of such a token
# gives the scores of the prompt that has the source's token there.
typed() { printf '{"tokens":[%s],"token_types":[%s],"label":1}\n' "$@"; }
typed 1,2,3,4 0,1,0,0 1,3,2 0,0,1 >clean
typed 0,0,0,0,4 0,0,0,0,1 0,3 1,0 >donors
typed 1,4,3,4 0,1,0,0 1,3,0 0,0,1 >patched
train clean --arch gpt2 --layers 1 --width 16 --vocab 5 --context 5 --init-scale 20 --steps 0 --dtype f64 -o typed
same_loss() {
  { eval-risk typed "$1" && eval-risk typed "${@:2}" | jq -c 'select(.intervention)'; } |
    holds 'map(select(.metric == "cross_entropy")) | (.[0].value - .[1].value | fabs) < 1e-12 and (.[1].delta | fabs) > 1e-4'
}
same_loss patched clean --patch hook_embed:tokens=1 --patch-from donors
typed 1,2,3,4 0,1,0,0 1,3,0,4 0,0,1,0 >pair
typed 1,0,3,4 0,1,0,0 1,3,2,4 0,0,1,0 >swapped
same_loss swapped pair --ablate hook_embed:tokens=1 --ablation resample
typed 1,2,3,4 0,1,0,0 4,3,2,4 0,0,1,0 >alike
eval-risk typed alike --ablate hook_embed:tokens=1 --ablation mean | holds 'map(.delta | numbers | fabs) | length == 2 and max < 1e-12'
refuses 2 'as many in both' eval-risk typed clean --patch hook_embed:tokens=0 --patch-from donors
refuses 2 'the same places' eval-risk typed pair --ablate blocks.0.attn.hook_pattern:tokens=1 --ablation resample

# A pool of one function: its rule knows that function, and so misses a new one by about 2 d.
gen-task linear-regression --dim 4 --examples 8 --noise 0.1 --pool 1 | train --arch lsa --steps 2 -o pooled
warns 'functions that the model was trained on' eval-risk pooled --held-out --count 64 --baseline bayes:of=trained
holds 'all(.functions == "trained") and risk("bayes"; "excess").value < 1e-10' <stdout.txt
gen-task --like pooled --pool 0 --count 2000 -o fresh
warns 'bayes:of=trained' eval-risk pooled fresh --baseline bayes
size=$(gen-task --like pooled --count 1 --format ndjson | jq '.w | map(. * .) | add')
is_quiet eval-risk pooled fresh --baseline bayes --baseline bayes:of=trained
holds "map(select(.method == \"bayes\" and .metric == \"excess\")) | (.[] | select(.of | not).value < 0.1)
  and (.[] | select(.of == \"trained\") | .functions == \"new\" and (.value - 4 - $size | fabs) < 4 * .se)" <stdout.txt
gen-task --like pooled --weight-scale 2 --count 8 | eval-risk pooled - | holds 'all(.functions == "new")'
refuses 2 'needs a model' eval-risk fresh --baseline bayes:of=trained

# Models that were pruned to different heads give different rows.
train chains --arch gpt2 --layers 1 --width 8 --heads 2 --steps 0 -o heads
for head in 0.0 0.1; do edit-model heads --keep $head; done | eval-risk --held-out --count 8 |
  holds 'map(.model["kept-heads"]) | unique == ["0.0", "0.1"]'

# Several checkpoints get an axis of their own in a .npy file, whether they or the prompts come first.
train chains --arch gpt2 --layers 1 --width 8 --steps 2 --emit-every 1 -o checkpoints
checkpoints=$(cat-records checkpoints --describe | wc -l)
gen-task --like heads --count 4000 -o unseen
attn-dump checkpoints unseen --hook hook_embed --format npy -o held.npy
attn-dump unseen checkpoints --hook hook_embed --format npy | cmp - held.npy
grep -qaE "'shape': \($checkpoints,4000,[0-9]+,8,\)" held.npy
cat-records checkpoints --tensor readout.bias --format npy -o biases.npy
grep -qaF "'shape': ($checkpoints,2,)" biases.npy

# Places that training never reached.
gen-task linear-regression --dim 2 --examples 6 --count 16 | train --arch gpt2 --layers 1 --width 8 --context 30 --steps 1 --batch 16 --loss-on queries -o short
gen-task --like short --examples 7 --count 8 | warns 'at most 6 examples' eval-risk short -
gen-task --like short --examples 7 --count 8 | warns 'at most 6 examples' probe short -
warns 'only at its queries' eval-risk short --held-out --count 8 --at all
gen-task --like short --examples 5 --count 8 | is_quiet eval-risk short -
gen-task --like heads --length 4 --count 8 | train --arch gpt2 --layers 1 --width 8 --context 30 --steps 1 --batch 8 -o short
warns 'tokens, so its scores beyond' eval-risk short chains

# Past 100 classes, a confusion matrix has only its entries that are not zero.
for ((i = 0; i < 150; ++i)); do echo "{\"tokens\":[$i],\"label\":$i}"; done |
  eval-risk --baseline unigram:symbols=150 --confusion | holds 'length == 150 and all(.value == 1)'

# Scoring long prompts stores no pattern, and where one is stored, fewer threads are used.
gen-task markov-tokens | train --arch gpt2 --positions none --layers 1 --width 32 --heads 8 --steps 0 -o long
gen-task --like long --length 4096 --count 2 -o 4096
gen-task --like long --length 1024 --count 4 -o 1024
(
  ulimit -v 1000000
  eval-risk long 4096 --threads 16 --device cpu | holds 'all(.prompts == 2)'
  eval-risk long 1024 --threads 16 --device cpu --ablate blocks.0.attn.hook_pattern:head=0 | holds 'any(.delta)'
)
