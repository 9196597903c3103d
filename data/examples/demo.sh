#!/usr/bin/env bash
# What `make demo` runs: a small transformer learns sparse regression in context.
set -euo pipefail

echo "Training a 3-layer linear-attention model on prompts of 4 examples in 8 dimensions..." >&2
gen-task sparse-regression --dim 8 --sparsity 1 --examples 4 --queries 4 --noise 0.1 |
  train --arch linear --layers 3 --heads 8 --width 64 --steps 12000 |
  eval-risk --held-out --format table \
    --baseline zero --baseline ols --baseline ridge --baseline lasso --baseline bayes
