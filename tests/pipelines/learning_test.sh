#!/usr/bin/env bash
# Trained models reach what theory and the baselines say they should.
source "$(dirname "$0")/common.sh"

# One layer of linear attention has the optimum d (d + 1) / (n + d + 1) = 30 / 26.
gen-task linear-regression --dim 5 --examples 20 | train --arch lsa --steps 2000 |
  eval-risk --held-out --count 2000000 | shown |
  holds 'risk("model"; "mse").value | near(30 / 26; 0.02 * 30 / 26)'

with_heads() {
  gen-task sparse-regression --dim 8 --sparsity 2 --examples 6 --queries 4 --noise 0.1 |
    train --arch linear --layers 4 --heads "$1" --width 64 --steps 40000 --batch 64 --threads 1 -o "$2"
}
with_heads 1 one-head &
with_heads 8 model.safetensors
wait $!
eval-risk model.safetensors --held-out --baseline ridge --baseline lasso | shown |
  holds 'risk("model"; "excess").value < 0.65 * risk("ridge"; "excess").value and
         risk("model"; "mse").value < 0.65 * risk("ridge"; "mse").value'

# Eight heads also end at least 35% below one.
eval-risk model.safetensors one-head --held-out | shown |
  holds 'map(select(.metric == "excess").value) | .[0] < 0.65 * .[1]'

# The best constant guess scores 0.2, and a dot-product model 0.74 to 0.91 after 10,000 steps.
gen-task histogram | train --arch counting --mlp-width 4 --steps 10000 | eval-risk --held-out --baseline bayes | shown |
  holds 'risk("model"; "accuracy").value > 0.65 and risk("bayes"; "accuracy").value == 1'
