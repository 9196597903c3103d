#!/usr/bin/env bash
# induction.sh FOLDER MODEL FIRST COUNT: the heads that copy from the context, and what masking them costs.
source "$(dirname "$0")/common.sh"
model=$(realpath "$2") first=$3 count=$4
cd "$1"

# Any prompt of the model shows its first token and its vocabulary.
gen-task few-shot "$here/capitals.csv" --vocabulary "$model" --prefix "$first" --shots 0 --count 1 --format ndjson |
  prompts "repeated_tokens(.tokens[0]; .vocab; $count; 50)" >repeated
attn-dump "$model" repeated --head-scores --threads 1 -o scores
as attention <scores

# The control has as many heads, of the same layers, with the least induction scores.
best_heads 5 '.quantity == "induction"' <scores >induction-heads
cut -d ' ' -f 1 induction-heads | sort | uniq -c | while read -r heads layer; do
  jq -c '.value |= -.' scores | best_heads "$heads" ".quantity == \"induction\" and .layer == $layer"
done >other-heads
for heads in induction-heads other-heads; do
  mapfile -t masks < <(sed 's/^/--mask-head=/; s/ /./' $heads)
  eval-risk "$model" repeated "${masks[@]}" --threads 1 | as $heads
done
