#!/usr/bin/env bash
# tiny.sh FOLDER writes a tiny random BERT and GPT-2 as transformers saves them, and four made-up
# sets in GLUE's official layouts, for runs that must download nothing.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"/{bert,gpt2,glue/{CoLA,MRPC,STS-B,RTE}}
cd "$1"
made() { jq -nrc -L "$here" "include \"tiny\"; $1"; }

for folder in CoLA MRPC STS-B RTE; do
  made "rows(\"$folder\"; range(96))" >"glue/$folder/train.tsv"
  made "rows(\"$folder\"; range(96; 120))" >"glue/$folder/dev.tsv"
done
made 'word_pieces[]' >bert/vocab.txt
made 'byte_pair_ids' >gpt2/vocab.json
made '"#version: 0.2", merges[]' >gpt2/merges.txt
for family in gpt2 bert; do
  made "${family}_shapes | weights" | cat-records --format binary -o $family/model.safetensors
  made "${family}_config" >$family/config.json
done
