#!/usr/bin/env bash
# vectors.sh FOLDER MODEL FIRST PAIRS SHOTS: a task vector and a function vector. They are made on half of the pairs, which
# also choose their layer, and are scored on the other half.
source "$(dirname "$0")/common.sh"
model=$(realpath "$2") first=$3 pairs=$here/$4.csv shots=$5
cd "$1"

asked() { gen-task few-shot "$pairs" --vocabulary "$model" --prefix "$first" --test-share 0.5 "$@"; }
asked --shots "$shots" -o shown
asked --shots "$shots" --shuffle-labels -o shuffled
asked --shots 0 -o train
asked --shots 0 --split test -o test
asked --shots "0,1,$shots" --split test | eval-risk "$model" - --threads 1 | as shots

means() { attn-dump "$model" shown --mean --threads 1 "$@"; }
means --hook '*.hook_resid_post:position=-1' -o task
means --hook '*.hook_z:position=-1' -o heads
attribute "$model" shuffled --vector heads --position -1 --metric probability --threads 1 | tee effects | as heads
mapfile -t hooks < <(best_heads 10 <effects | sed -E 's/(.*) (.*)/--hook=blocks.\1.attn.hook_result:head=\2,position=-1/')
means "${hooks[@]}" --sum -o function

for split in train test; do
  by_layer=(attribute "$model" "$split" --by layer --hook resid_post --position -1 --metric accuracy --threads 1 --tag "split=$split")
  "${by_layer[@]}" --vector task | as task-vector
  "${by_layer[@]}" --vector function --add | as function-vector
done
