#!/usr/bin/env bash
# uses.sh NAME_PREFIX: runs the README's pipeline, a study and a sweep here, and prints the pipeline's risks.
set -euo pipefail
named=$1

"${named}gen-task" sparse-regression --dim 8 --sparsity 2 --examples 6 --queries 4 --noise 0.1 |
  "${named}train" --arch linear --layers 4 --heads 8 --width 64 --steps 300 --batch 64 -o model.safetensors
"${named}eval-risk" model.safetensors --held-out --baseline zero
"${named}run-study" dual-model SIZE=smoke >/dev/null
"${named}run-study" report
# shellcheck disable=SC2016  # make expands it
printf 'GRID := seed\nseed := 1 2\nRUN = gen-task histogram --count 9 --seed $(seed) | eval-risk --baseline bayes\n' >grid.mk
"${named}sweep" grid.mk >/dev/null
