#!/usr/bin/env bash
# The dual model's identities, the rate of random features, and the generalisation bound.
source "$(dirname "$0")/common.sh"

# covers STEPS TASK ARCH QUANTITY..: the identities hold, and these quantities are among them.
covers() {
  # shellcheck disable=SC2086
  gen-task $2 | train --arch $3 --steps "$1" --batch 16 --lr 0.01 --warmup 10 -o model
  bound-check dual-model model --held-out --count 6 --strict |
    holds "(map(select(.verdict == \"holds\" and .value <= 1e-12).quantity)
            | contains($(jq -nc '$ARGS.positional' --args heads with_skip all_layers "${@:4}")))"
}
maps='linear-map --dim 5 --examples 9 --queries 3'
duals='--alpha 0.3 --alpha-form dual --augment both --negatives 0.3 --beta 0.4 --negatives-form dual'
for steps in 0 150; do
  for mask in prefix causal full labelled; do
    covers $steps "$maps" "attention --layers 3 --heads 2 --mlp-width 7 --mask $mask" with_feed_forward
    covers $steps "$maps" "attention --layers 3 --skip --mlp-width 7 --features 40 --mask $mask" with_feed_forward
  done
  covers $steps "$maps" "attention --layers 2 --features 30 $duals"
  covers $steps "$maps" "gpt2 --width 8 --norm none --activation relu --tie-layers $duals" with_feed_forward
  covers $steps "$maps" 'gpt2 --width 8 --norm post --mask prefix --augment values --augment-form serial'
  covers $steps "$maps" 'lsa --attention softmax --layers 2 --heads 2'
  covers $steps histogram "counting --mixing bos --softmax $duals" with_feed_forward
done

gen-task linear-map | train --arch gpt2 --width 8 --layer 1:alpha=0.1 --layer 2:attention=relu --steps 5 -o mixed
bound-check dual-model mixed --held-out --strict | holds 'map(select(.verdict == "inconclusive").note) |
  length == 3 and (.[0] | contains("layer norm")) and (.[1] | contains("--alpha-form dual")) and (.[2] | contains("is relu"))'

gen-task linear-map | train --arch attention --steps 200 | edit-model --features 1200 -o model
bound-check dual-model model --held-out --count 8 --by-step --rate 50 | holds '
  (map(select(.quantity == "distance_by_step").value) | length == 16 and .[15] < 1e-12 and (.[:15] | min) > 0.01) and
  any(.quantity == "distance_to_exact_softmax" and .value > 1e-4 and .mean_square_sum > 0)'
violated dual-model model --held-out --count 2 --passes 2
gen-model gd -o linear
refuses 2 'has no softmax attention' bound-check dual-model linear --held-out
refuses 2 'has no dual model' bound-check dual-generalisation linear --held-out
refuses 2 '1 - alpha' edit-model model --alpha 1 -o out
refuses 2 '--negatives' edit-model model --negatives -0.1 -o out

# The reference medians and 90th percentiles are of 200 draws too, and have two digits.
features_table() {
  bound-check random-features --gain "$1" | tee rates | holds "$2 as \$table |
    map(select(.quantity | test(\"error\"))) | length == 8 and
    ([., \$table] | transpose | all(.[1] as \$printed | .[0] | .se as \$se | .value | near(\$printed; 4 * (2 | sqrt) * \$se)))"
}
features_table 0.5 '[0.24, 0.48, 0.077, 0.16, 0.024, 0.049, 0.0073, 0.015]'
holds 'map(.verdict | values) == [range(5) | "holds"] and (last.mean_square_sum | near(0.57; 0.03))' <rates
features_table 1 '[0.56, 1.09, 0.26, 0.58, 0.092, 0.20, 0.030, 0.078]'
features_table 2 '[0.96, 1.60, 0.64, 1.32, 0.43, 0.93, 0.27, 0.69]'
violated random-features --gain 2 --features 12,120

# The five reference excesses have the slope -0.94; the printed -0.98 is that of the last four.
bound-check dual-generalisation --examples 64,256,1024,4096 |
  holds '.[] | select(.quantity == "excess_slope") | .se as $se | .value | near(-0.98; 0.005 + 4 * (2 | sqrt) * $se)'
bound-check dual-generalisation --strict | holds 'def slope($q): .[] | select(.quantity == $q + "_slope");
  all(slope("gap"), slope("gap_bound"); .se as $se | .value | near(-0.5; 0.005 + 4 * $se)) and
  (slope("excess") | .se as $se | .value | near(-0.94; 0.005 + 4 * (2 | sqrt) * $se)) and
  all(.[] | select(.quantity == "published_rate"); .verdict == "inconclusive")'
for negatives in 0 1 4 16; do
  bound-check dual-generalisation --examples 256 --negatives $negatives --strict
done | holds 'map(select(.quantity == "gap").value) | .[1] > .[2] and .[2] > .[3]'
bound-check dual-generalisation mixed --held-out --head 0.1 --examples 32 --negatives 2 --strict | holds 'all(.population == 400)'
# Two prompts give 30 tokens, and 100 trials of 16 draw each of them often enough for a verdict.
bound-check dual-generalisation model --held-out --count 2 --examples 16 --trials 100 |
  holds '.[] | select(.quantity == "mean_square_gap") | .population == 30 and .verdict == "holds"'
violated dual-generalisation --examples 64 --repeats 2 --trials 100
bound-check dual-generalisation --examples 100000 --repeats 100000 --trials 20 |
  holds 'any(.quantity == "share_beyond_bound" and .verdict == "violated")'
