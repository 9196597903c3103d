#!/usr/bin/env bash
# formation.sh FOLDER MODELS COUNT: the induction circuit in each checkpoint of a run.
source "$(dirname "$0")/common.sh"
models=$(realpath "$2") count=$3
cd "$1"

gen-task induction --length 16 --min-period 10 --max-period 10 --split test --count "$count" --format ndjson -o cycles
prompts last_asked cycles >clean
prompts without_the_copy cycles >corrupt

eval-risk clean "$models" --metric probability --threads 1 | as score
attn-dump cycles "$models" --head-scores --threads 1 | as attention
attribute clean "$models" --corrupt corrupt --method path --by edge --metric probability --threads 1 | as path
