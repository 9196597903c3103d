#!/usr/bin/env bash
# Every tool gives the CPU's rows on a GPU: the emulated one, or $TEST_DEVICE.
source "$(dirname "$0")/common.sh"

device=${TEST_DEVICE:-emulated}

for math in fp32 tf32; do
  bound-check device --device "$device" --math $math --strict | holds 'length > 150 and all(.verdict == "holds")'
done

# same_on_devices COMMAND..
same_on_devices() {
  ICLAB_DEVICE=cpu "$@" >on-cpu
  ICLAB_DEVICE=$device "$@" >on-device
  holds 'true' <on-cpu
  jq -rs -L "$root/tests/releases" --slurpfile kept on-cpu 'include "compare"; departures($kept; ""; 1e-4)' on-device >changed
  [[ ! -s changed ]] || fail "$*: $(head changed)"
}

gen-task sparse-regression --dim 8 --sparsity 2 --examples 6 --queries 4 --noise 0.1 --count 512 -o vectors
gen-task histogram --count 512 -o tokens

# trained PROMPTS OPTION..: the log, and the risk afterwards.
trained() {
  train "$@" --steps 4 --batch 16 --warmup 0 --log log -o model
  jq -c '{step, loss, grad_norm}' log
  eval-risk model --held-out --count 32
}
while read -r -a options; do
  same_on_devices trained "${options[@]}"
done <<'END'
vectors --arch linear --layers 4 --heads 8 --width 64
vectors --arch gpt2 --layers 2 --width 16 --dropout 0.1 --weight-decay 0.1
vectors --arch gpt2 --layers 2 --width 16 --norm post --attention relu --tie-layers --dtype f64
vectors --arch gpt2 --layers 2 --width 16 --layer 0:mixer=token-shift,bias=true --freeze blocks.1.*
vectors --arch gpt2 --layers 2 --width 32 --heads 2 --freeze *.k.weight
vectors --arch lsa --layers 2 --params sparse --optimizer sgd
vectors --arch attention --features 16
vectors --arch attention --alpha 0.2 --augment both --uniform 0.1
vectors --arch attention --negatives 0.3
tokens --arch gpt2 --layers 1 --width 16
tokens --arch counting --mixing lin --softmax
tokens --arch counting --mixing bos --embeddings frozen --layers 2
END

# The README's pipelines, cut short.
train vectors --arch linear --layers 4 --heads 8 --width 64 --steps 8 --batch 64 --device "$device" -o model
same_on_devices eval-risk model --held-out --count 64 --baseline ridge --baseline lasso
same_on_devices eval-risk model --held-out --count 64 --mask-each-head
same_on_devices probe model --held-out --count 1024 --target w
same_on_devices eval-risk model --held-out --count 64 --ablate 'blocks.1.attn.hook_pattern:head=2' --ablation mean
same_on_devices eval-risk model --held-out --count 64 --patch 'blocks.*.hook_resid_post:tokens=query' --patch-from vectors
same_on_devices attn-dump model --held-out --count 2 --format ndjson
gen-model pre-gd --steps 3 -o construction
same_on_devices bound-check construction construction --held-out --count 64 --strict

# A run that is resumed on the device ends with the bytes of an unbroken one.
small=(train vectors --arch gpt2 --layers 1 --width 16 --dropout 0.1 --steps 6 --batch 16 --device "$device")
"${small[@]}" --log-every 1 --log whole-log -o unbroken
"${small[@]}" | cmp - unbroken
cat-records vectors --count 48 | refuses 2 'prompts' "${small[@]/vectors/-}" --log-every 1 --log cut-log --checkpoint checkpoint -o out
"${small[@]}" --log-every 1 --log cut-log --checkpoint checkpoint -o resumed
cmp unbroken resumed
cmp whole-log cut-log

# A checkpoint moves to the other device, in either direction.
for first in cpu "$device"; do
  rm checkpoint
  moving=(train --arch gpt2 --layers 1 --width 16 --steps 6 --batch 16 --warmup 0 --dtype f64)
  cat-records vectors --count 48 | refuses 2 'prompts' "${moving[@]}" --device "$first" --checkpoint checkpoint -o out
  [[ $first == cpu ]] && second=$device || second=cpu
  "${moving[@]}" vectors --device "$second" --checkpoint checkpoint | eval-risk --held-out --count 64 >moved
  "${moving[@]}" vectors --device cpu | eval-risk --held-out --count 64 | cat - moved |
    holds 'map(select(.metric == "mse" and .examples == 6).value) | length == 2 and (.[0] - .[1] | fabs) < 1e-9'
done

# The loss arrives a step late, yet divergence names the CPU's step and keeps the checkpoint before it.
for on in cpu "$device"; do
  refuses 3 'diverged at step' train vectors --arch lsa --layers 2 --optimizer sgd --lr 3 --clip 0 --warmup 0 --steps 30 --batch 16 \
    --device "$on" --checkpoint "last-$on" --checkpoint-every 2 --log "log-$on" --log-every 1 -o out
  { sed "s/last-$on//" stderr.txt && wc -l <"log-$on"; } >"said-$on"
  eval-risk "last-$on" --held-out --count 8 >/dev/null
done
grep -q 'keeps step' said-cpu
cmp said-cpu "said-$device"

refuses 2 'valid: cpu, cuda, cuda:N, emulated' eval-risk model --held-out --device tpu
refuses 2 'ICLAB_DEVICE' env ICLAB_DEVICE=tpu eval-risk model --held-out
refuses 2 '--math tf32 needs a GPU' eval-risk model --held-out --device cpu --math tf32
refuses 2 '--device: ' eval-risk model --held-out --device cuda:999  # whatever is missing: the plug-in, a driver or that GPU
