#!/usr/bin/env bash
# Files of every released format open, and mean what they meant.
source "$(dirname "$0")/common.sh"

predictions() { eval-risk "$@" --per-prompt | jq -sc 'map(.prediction)'; }
# agree ARRAY ARRAY, to within what other kernels may round differently
agree() {
  echo "$1 $2" | holds '(.[0] | length) == (.[1] | length) and (.[0] | length) > 0 and
                        (transpose | all(.[1] as $kept | .[0] | near($kept; 1e-4)))'
}

for folder in "$root"/tests/formats/*/; do
  for file in "$folder"*; do cat-records "$file" >/dev/null; done
  for model in "$folder"*-*.model; do
    name=${model##*/}
    agree "$(predictions "$model" "$folder${name%%-*}.prompts")" \
      "$(jq -sc --arg file "$name" 'map(select(.file == $file).prediction)' "$folder/predictions.ndjson")"
  done
  model=$folder/vectors-gpt2.model
  expected=$(predictions "$model" "$folder/vectors.prompts")
  agree "$(predictions "$model" "$folder/vectors.ndjson")" "$expected"
  agree "$(predictions "$model" --held-out --count 4)" "$expected"
  attn-dump "$folder/bert.model" "$folder/tokens.prompts" | holds 'all(.value > 0)'

  cp "$folder/halfway.checkpoint" state
  cat-records state --describe | holds '.[0].record.step == 10'
  train "$folder/training.prompts" --arch lsa --steps 20 --batch 4 --checkpoint state -o resumed
  agree "$(predictions resumed "$folder/vectors.prompts")" "$(predictions "$folder/vectors-resumed.model" "$folder/vectors.prompts")"
done

cat-records "$model" --format ndjson | jq -c '.format = 99 | del(.checksum)' >newer
refuses 2 'format 99' eval-risk newer --held-out
