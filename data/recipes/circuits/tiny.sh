#!/usr/bin/env bash
# tiny.sh FOLDER writes a tiny random language model as transformers saves it, for runs that must download nothing.
source "$(dirname "$0")/common.sh"

tokens=$(prompts 'tiny_ids | length' -n)
jq -nc '{tokens: [range(128) % 7], label: 3}' |
  train --arch llama --layers 2 --width 16 --vocab "$tokens" --classes "$tokens" --batch 1 --epochs 6 | edit-model --export "$1"
prompts tiny_ids -n >"$1/vocab.json"
prompts '"#version: 0.2", tiny_merges[]' -nr >"$1/merges.txt"
