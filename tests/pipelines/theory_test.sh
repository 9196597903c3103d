#!/usr/bin/env bash
# The constructions and claims of the sparse-regression paper, against reference values.
source "$(dirname "$0")/common.sh"

echo '{"x":[[1,0],[0,2],[1,1],[2,-1],[1,2]],"y":[1,0,1,2,0]}' >by-hand
for model in gd pre-gd; do
  for steps in 1 2 3; do gen-model $model --dim 2 --steps $steps --rate 0.25; done
done | eval-risk by-hand - --per-prompt |
  holds '[map(.prediction), [0.25, 0.44921875, 0.6015625, 0.8359375, 0.96618652, 0.98663950]]
         | transpose | all(.[0] - .[1] | near(0; 1e-8))'

bound-check | holds 'map(.claim) | index("construction") != null'
refuses 2 'valid: construction, ' bound-check theorem
gen-model pre-gd --dim 16 --steps 3 --heads 2 -o exact
bound-check construction exact --held-out --strict | holds '.[0] | .verdict == "holds" and .value < 1e-10 and .prompts == 4096'

edit-model exact --prune 0.5 -o pruned
violated construction pruned --held-out --count 10
gen-task --like exact --split train | train --from exact --steps 1 --warmup 0 --lr 1e-7 -o nudged
violated construction nudged --held-out --count 10

echo '{"x":[[0],[3],[1],[-1],[2]],"y":[1,0,1,2,0]}' >limit
first_is() { holds "[map(select(.quantity | startswith(\"first\")).value), $1] | transpose | all(.[0] - .[1] | near(0; 1e-7))"; }
bound-check softmax-limit limit --strict | first_is '[-2, -2.0096780, -1.9996834]'
bound-check softmax-limit limit --formula published | first_is '[-0.5, -2.0096780, -1.9996834]'
violated softmax-limit limit --formula published
jq -c '.y[] = 0' limit | bound-check softmax-limit --strict | holds 'last | .quantity == "remainder_over_bound" and .value == 0'
bound-check softmax-limit exact --held-out --count 100 --eps 1e-4 --strict >/dev/null
violated softmax-limit nudged --held-out --count 100 --eps 1e-4

# The theorems have hidden constants. Their reference values allow 25%.
table() {
  holds "def agrees(\$q; \$expected): [map(select(.quantity == \$q).value), \$expected] | transpose | all(.[0] / .[1] | near(1; 0.25));
         agrees(\"risk_over_rate\"; $1) and agrees(\"best_mean_risk\"; $2) and all(.verdict == null or .verdict == \"inconclusive\")"
}
bound-check gd-bound --strict | table '[0.063, 0.020, 0.008, 0.221, 0.063, 0.015]' '[0.035, 0.0081, 0.0019, 0.18, 0.034, 0.0080]'
bound-check pre-gd-bound | table '[0.116, 0.010, 0.004, 0.188, 0.010, 0.003]' '[0.015, 0.0023, 0.00047, 0.033, 0.0030, 0.00052]'
refuses 2 '--noise: 0 is not above 0' bound-check gd-bound --noise 0
bound-check pre-gd-bound --zeta 0.2 --dim 8 --examples 32 --count 9 | holds 'last.note | startswith("outside")'

# Sizes that cannot fit are refused before they are allocated.
(
  ulimit -v 500000
  export ICLAB_DEVICE=cpu  # CUDA cannot start under such a cap
  refuses 2 'lower --count' bound-check gd-bound --count 10000000 --threads 1
  refuses 2 'lower --population' bound-check dual-generalisation --population 8192 --threads 1
  refuses 2 'lower --features, --dim' bound-check random-features --dim 4096 --features 1 --threads 1
  refuses 2 'use a smaller alphabet' gen-model counting --alphabet 16384 --width 16 --mixing bos --softmax -o out
)

# P-probing on exact features: x, rhat o x, and the scalar rhat . x.
p_probing() {
  gen-task sparse-regression --prior sign --examples 117 --queries 11 --count 10000 |
    probe <(gen-model "$1" --steps 1) - --p-probing --hook blocks.0.hook_attn_out --steps 1,8,64 --control=false
}
curve() { holds "[map(select(.method == \"$1\")), $2] | transpose | all((.[0].value - .[1][0]) / hypot(.[0].se; .[1][1]) | near(0; 4))"; }
p_probing pre-gd >rows
curve no-attention '[[0.659, 0.010], [0.442, 0.007], [0.382, 0.006]]' <rows
curve model '[[0.377, 0.006], [0.0740, 0.0018], [0.0197, 0.0005]]' <rows
p_probing gd | curve model '[[0.132, 0.002], [0.132, 0.002], [0.132, 0.002]]'

# Each head of the first layer holds one coordinate, and later layers use one head.
eval-risk exact --held-out --count 10000 --mask-each-head |
  holds 'map(select(.metric == "excess" and has("head"))) | length == 22 and
         all(if .layer == 0 then .importance | near(1 / 16; 0.01) else .importance == 1 - .head end)'
attn-dump exact --held-out --count 50 --layer 0 --coordinates |
  holds 'length == 256 and all((if .head == .coordinate then 1 else 0 end) as $c | (.coefficient | near($c; 1e-9)) and
         (.explained | near(1; 1e-9)))'
probe exact --held-out --count 500 --tokens query --target rhat-x --baseline pre-gd:steps=3,rate=0.5 |
  holds 'def exact_at($method; $target):
           map(select(.method == $method and .target == $target and .metric == "relative_error" and .value < 1e-7).layer);
         exact_at("model"; "rhat-x") == [1, 2, 3, 4] and exact_at("model"; "pre-gd:steps=3,rate=0.5") == [4] and
         exact_at("untrained"; "rhat-x") == []'
