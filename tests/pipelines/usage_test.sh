#!/usr/bin/env bash
# Help, configuration, terminals, conversions and memory.
source "$(dirname "$0")/common.sh"

for tool in "$1"/*; do
  "$tool" --version | grep -q '(iclab) '
  "$tool" --help | sed '1,/^Example:/d' >example.sh
  bash -eo pipefail example.sh >example.out
  [[ -s example.out ]] || fail "the example of $tool wrote nothing"
done

gen-task linear-regression --count 640 -o prompts
echo '{"arch": "gpt2", "layers": 2, "width": 8, "steps": 99, "betas": [0.8, 0.9], "tie-layers": false,
       "layer": {"1": {"attention": "relu", "heads": 4}}, "tag": ["note=a b"]}' >config.json
train --config config.json --steps 5 --tag lr=5 --tag "note=a b" --log log.ndjson prompts -o model
cat-records model --describe | holds '.[0].record | .step == 5 and .options.betas == [0.8, 0.9] and .tags.note == "a b" and
  (.architecture.blocks | map(.attention | [.normaliser, .heads])) == [["softmax", 2], ["relu", 4]]'
holds 'map(.step) == [1, 2, 3, 4, 5] and all(.kind == "train" and .loss > 0 and .grad_norm > 0 and .model.width == 8) and
       (.[4].lr | near(0.001 * 5 / 200; 1e-18))' <log.ndjson
! grep -qaF -e "$PWD" -e threads model || fail 'the model holds a path or a thread count'

train --from model --freeze 'blocks.*' --freeze 'embed.*' --steps 5 --weight-decay 0.1 prompts -o tuned
tensor() { cat-records "$1" --tensor "$2" --format npy; }
cmp <(tensor model blocks.1.mlp.up.weight) <(tensor tuned blocks.1.mlp.up.weight)
! cmp -s <(tensor model readout.weight) <(tensor tuned readout.weight) || fail 'the read-out did not train'
cat-records tuned --describe | holds '.[0].record.history | map(.tool) == ["gen-task", "train", "gen-task", "train"]'

# Users' own token prompts, of different lengths, with one label each.
for i in {1..64}; do echo "{\"tokens\":[$((i % 3)),2,$((i % 2)),0],\"lengths\":$((3 + i / 2 % 2)),\"label\":$((i % 2))}"; done >labels
train labels --arch gpt2 --layers 1 --width 16 --epochs 300 --lr 0.01 | eval-risk - labels 2>/dev/null |
  holds 'risk("model"; "accuracy") | .value == 1 and .prompts == 64'

tensor prompts x >x.npy
tensor prompts y >y.npy
cat-records x.npy y.npy | eval-risk --baseline ols | holds '.[0] | .prompts == 640 and .value < 1e-9'
gen-task histogram --length 3 | cat-records --count 2 --format csv | cut -d , -f 1,2 | paste -s |
  grep -qxP 'prompt,position\t0,0\t0,1\t0,2\t1,0\t1,1\t1,2'
gen-task histogram | cat-records --count 5000 | cat-records --format ndjson | sed -n '2p;4999p' | cat-records |
  eval-risk --baseline bayes | holds 'all(.prompts == 2)'
cat >rows <<'ROWS'
{"kind":"risk","metric":"mse","value":1,"model":{"width":8,"name":"a,\"b"}}
{"kind":"risk","metric":"mse","value":3,"model":{"width":8,"name":"c"}}
{"kind":"risk","metric":"excess","value":5,"model":{"width":8}}
{"kind":"risk","metric":"mse","error":"value is infinite","model":{"width":8}}
{"kind":"risk","metric":"mse","value":7.5,"model":{"width":16}}
ROWS
cat-records rows --format csv | cat-records --from-csv | jq -cS . | cmp - <(jq -cS . rows)
cat-records rows --group-by model.width 2>/dev/null |
  holds 'map([.model.width, .value, .se, .count, .failed]) == [[8, 2, 1, 2, 1], [8, 5, null, 1, 0], [16, 7.5, null, 1, 0]]'
refuses 2 'valid: error, kind, metric, model.name, model.width' cat-records rows --group-by width

on_terminal() { script -qec "$1" /dev/null </dev/null || echo "exit $?"; }
on_terminal 'eval-risk prompts --baseline zero' >screen
grep -qE '^method +metric +examples +value +se' screen
on_terminal 'gen-task histogram' >screen
grep -qE '^ +tokens +I32' screen
on_terminal 'train --arch lsa prompts' >screen
grep -q 'nowhere to go' screen && grep -q 'exit 2' screen || fail 'train wrote to a terminal'
on_terminal 'eval-risk --baseline zero' >screen
grep -q 'standard input is a terminal' screen
# The bar appears only after a while, so the prompts pause once training has begun.
on_terminal '{ cat prompts; for _ in $(seq 600); do grep -qs step.:10, steps && break; sleep 0.1; done; sleep 1; cat prompts; } |
  train --arch lsa --batch 64 --steps 20 --log steps -o shown' >screen
grep -qE '11/20 steps, [0-9:]+ left, loss' screen

# Ten times the work takes no more memory, within 2 MiB for the allocator.
peak_kib() { "$(type -P time)" -f %M -o peak "$@" >/dev/null && cat peak; }
for scale in 1 10; do
  prompts=(gen-task linear-regression --count $((20000 * scale)))
  {
    peak_kib "${prompts[@]}"
    "${prompts[@]}" | peak_kib train --arch lsa --steps $((200 * scale)) --batch 100 --log log
    "${prompts[@]}" | peak_kib eval-risk --baseline ridge
    "${prompts[@]}" --seed 1 | peak_kib eval-risk model -
    "${prompts[@]}" | peak_kib cat-records
    peak_kib eval-risk shown --held-out --count $((3000 * scale)) --per-prompt --format csv
  } >memory$scale
done
paste memory1 memory10 | awk '$2 > $1 + 2048 { print "line " NR " grew: " $0; grew = 1 } END { exit grew }'
