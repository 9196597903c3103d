#!/usr/bin/env bash
# keep.sh FOLDER writes small files in the present format. Run it once for each new format version.
# The folders of earlier versions are never written again: formats_test.sh opens them all.
set -euo pipefail
recipes=$(cd "$(dirname "$0")/../../data/recipes" && pwd)
mkdir "$1" && cd "$1"
tiny=$(mktemp -d)
trap 'rm -r "$tiny"' EXIT

gen-task linear-regression --dim 2 --examples 3 --noise 0.1 --split test --count 4 -o vectors.prompts
gen-task histogram --alphabet 5 --length 4 --split test --count 4 -o tokens.prompts
cat-records vectors.prompts --format ndjson -o vectors.ndjson
# kept NAME OPTION..: a model named after the prompts that it takes.
kept() { gen-task "${task[@]}" | train --steps 20 --batch 4 --warmup 0 --lr 0.01 "${@:2}" -o "$1.model"; }

task=(linear-regression --dim 2 --examples 3 --noise 0.1)
kept vectors-gpt2 --arch gpt2 --layers 2 --width 4 --tie-layers
kept vectors-linear --arch linear --layers 1 --width 4 --heads 2 --dtype f64
kept vectors-lsa --arch lsa --layers 2 --params block
kept vectors-attention --arch attention --features 3 --alpha 0.1 --augment both --negatives 0.5
gen-model pre-gd --dim 2 --steps 1 --format ndjson -o vectors-pre-gd.model
gen-task "${task[@]}" --count 40 | train --arch lsa --steps 20 --batch 4 --checkpoint halfway.checkpoint -o /dev/null 2>/dev/null || true
gen-task "${task[@]}" --count 80 -o training.prompts
train training.prompts --arch lsa --steps 20 --batch 4 -o vectors-resumed.model

task=(histogram --alphabet 5 --length 4)
kept tokens-counting --arch counting --mixing bos --softmax --width 3 --mlp-width 4
bash "$recipes/glue/tiny.sh" "$tiny"
edit-model --import "$tiny/gpt2" -o tokens-imported.model
edit-model --import "$tiny/bert" -o bert.model

for model in *-*.model; do
  eval-risk "$model" "${model%%-*}.prompts" --per-prompt | jq -c --arg file "$model" '{$file, prediction}'
done >predictions.ndjson
