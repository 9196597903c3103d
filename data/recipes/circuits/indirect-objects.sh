#!/usr/bin/env bash
# indirect-objects.sh FOLDER MODEL FIRST: the heads that find the name which has not been repeated.
source "$(dirname "$0")/common.sh"
model=$(realpath "$2") first=$3
cd "$1"

prompts indirect_objects -nr >sentences.csv
for side in clean corrupt; do
  gen-task few-shot sentences.csv --vocabulary "$model" --prefix "$first" --shots 0 --template '{input} {target}' \
    --input $side --target right --foil wrong -o $side
done
effects() { attribute "$model" clean --corrupt corrupt --threads 1 "$@"; }

eval-risk "$model" clean --metric logit_diff --threads 1 | as score
effects --method direct | tee direct | as heads
for method in patch gradient integrated; do effects --method $method | as heads; done
effects --method integrated --by edge --top 30 --verify 10 | as edges

# What tells the strongest name mover where to look.
read -r layer head < <(best_heads 1 '.layer > 0' <direct)
effects --method path --receiver "$layer.$head.q" | as queries
