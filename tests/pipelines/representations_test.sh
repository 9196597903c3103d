#!/usr/bin/env bash
# The ridge decoders, probes on them, and pasting.
source "$(dirname "$0")/common.sh"

decodes() {
  gen-model ridge-decoder "${@:2}" | bound-check ridge-decoder --held-out --count 8 --strict |
    holds 'row("distance_to_descent").value < 1e-9 and row("error_over_bound").verdict == "holds" and ('"$1)"
}
small=(--dim 3 --features 4 --examples 9)
decodes '.[0].model | .dim == 20 and .features == 20 and .examples == 40 and .layers == 54 and (.penalty | near(0.01; 1e-15))'
dynamics=(--task dynamics --dim 2 --features 4 --examples 11)
decodes true "${dynamics[@]}" 2>warning
grep -q 'lower --scale' warning
decodes 'row("error_within_bounds").value < 1e-6' "${dynamics[@]}" --scale 0.2 --lambda 1 --error 1e-6
decodes true --task dynamics --window 1 --dim 3 --features 2 --depth 1 --examples 5 --lambda 0.7 --penalty 0.2
decodes true --dim 1 --features 3 --depth 4 --examples 3 --lambda 0.3 --penalty 0.01 --world-seed 5
decodes 'row("error_within_bounds").value < 1e-6' "${small[@]}" --lambda 2 --error 1e-6

# With enough steps the decoder is its own task's Bayes rule.
gen-model ridge-decoder --dim 2 --features 2 --examples 3 --noise 2 --error 1e-9 |
  eval-risk --held-out --count 20 --baseline bayes --per-prompt |
  holds 'length == 160 and (group_by(.prompt, .position) | all(.[0].prediction - .[1].prediction | near(0; 1e-8)))'

gen-model ridge-decoder "${small[@]}" --steps 3 -o decoder
edit-model decoder --prune 4.1 -o spoiled
violated ridge-decoder spoiled --held-out --count 8
gen-task --like decoder --scale 1e9 --count 8 | bound-check ridge-decoder decoder - --strict >/dev/null
gen-model ridge-decoder "${small[@]}" --lambda 2 --steps 200 | edit-model --prune 203.0 | bound-check ridge-decoder --held-out --count 8 |
  holds 'row("error_over_bound").verdict == "violated"'
gen-model ridge-decoder "${small[@]}" --feature-bound 0.3 --steps 1 | bound-check ridge-decoder --held-out --count 8 --strict |
  holds 'all(.quantity != "error_over_bound") and (last | .verdict == "inconclusive" and .value == 8)'
refuses 2 'needs --normalise off' gen-model ridge-decoder --normalise on -o out
refuses 2 'steps are over the limit' gen-model ridge-decoder "${small[@]}" --error 1e-9 -o out
refuses 2 'was not made by gen-model ridge-decoder' bound-check ridge-decoder --held-out <(gen-model gd)

# The probe's own test: each target is read exactly from the layer that writes it, and not before.
exact='def exact($tokens; $target): map(select(.tokens == $tokens and .target == $target and .metric == "relative_error"))
         | if all(.value < 1e-7 or .value > 1e-5) then map(select(.value < 1e-7).layer) else null end;'
probe decoder --held-out --count 500 --target features --control=false |
  holds "$exact"'exact("x"; "features") == [2, 3, 4, 5, 6, 7] and exact("y"; "features") == [3, 4, 5, 6, 7]'
gen-model ridge-decoder --task dynamics --dim 2 --features 3 --examples 5 --steps 1 |
  probe --held-out --count 500 --control=false --target x:lag=1 --target x:lag=2 --target features --target features:lag=1 |
  holds "$exact"'exact("all"; "x:lag=1") == [1, 2, 3, 4, 5] and exact("all"; "x:lag=2") == [1, 2, 3, 4, 5] and
         exact("all"; "features") == [2, 3, 4, 5] and exact("all"; "features:lag=1") == [3, 4, 5]'
# The decoder has network 0, which is the true one in only some prompts of a mixture.
gen-task --like decoder --mixture 2 --count 1000 -o mixed
probe decoder mixed --hook blocks.2.hook_resid_post --control=false --tokens x --where network=0 --where network=1 \
  --target features --target all_features:index=0 --by-position |
  holds 'map(select(.metric == "relative_error")) | (map(.position) | unique) == [range(10)] and length == 40 and
         all((.value < 1e-7) == (.where == "network=0" or .target != "features"))'
refuses 2 'has no index 2; valid: 0..1' probe decoder mixed --target all_features:index=2
refuses 2 'too few for a lag of 1' probe decoder mixed --target w:lag=1
refuses 2 '--where network=5 matches too few' probe decoder mixed --count 50 --where network=0 --where network=5
refuses 2 'has several numbers at a point' probe decoder mixed --where x=1
gen-task linear-regression --count 9 | refuses 2 "unknown array of the prompts 'features'" eval-risk --baseline feature-ols

# Pasting a model's own start under its rest changes nothing, tied layers included.
predictions() { eval-risk - mixed --count 5 --per-prompt | jq .prediction; }
cmp <(predictions <decoder) <(edit-model decoder --cut 4 --paste decoder --paste-layers 4 | predictions)

gen-task representation "${small[@]}" | train --arch gpt2 --layers 3 --width 8 --steps 3 -o whole
tensor() { cat-records "$1" --tensor "$2" --format npy; }
for embedding in linear copy transformer; do
  edit-model whole --cut 2 --embedding $embedding -o pasted
  [[ $embedding == transformer ]] && kept=1 new='|blocks.0.*' || kept=0 new=
  gen-task linear-regression --sphere --dim 4 --examples 9 | train --from pasted --freeze "!(embed.*|positions.*$new)" --steps 5 -o fitted
  cmp <(tensor whole blocks.2.mlp.up.weight) <(tensor fitted "blocks.$kept.mlp.up.weight")
  cmp <(tensor whole readout.weight) <(tensor fitted readout.weight)
  ! cmp -s <(tensor pasted embed.weight) <(tensor fitted embed.weight) || fail "the $embedding embedding did not train"
  eval-risk fitted --held-out --count 2 | holds "all(.model | .layers == $kept + 1 and .embedding == \"$embedding\")"
done
gen-task linear-regression --sphere --count 3 --format ndjson | holds 'all(.x[] | map(. * .) | add | near(1; 1e-6))'
refuses 2 'has a width of 18 after 2 layers, but layer 1 of this model takes 8' edit-model whole --cut 1 --paste decoder --paste-layers 2 -o out
refuses 2 'valid: 0..3' edit-model whole --cut 4 -o out
refuses 2 'need --cut' edit-model whole --embedding copy -o out
refuses 2 'x [N, 3] with y [N, 1], but the model takes x [N, 4]' train --from pasted mixed --steps 1 -o out
refuses 2 'matches no parameter; they are: embed.weight' train --from whole mixed --steps 1 --freeze 'layers.*' -o out
refuses 2 "'embd.*' matches no parameter" train --from whole mixed --steps 1 --freeze '!(embd.*|positions.*)' -o out
counter() { gen-task histogram "${@:2}" | train --arch counting --width 8 --steps 0 --mixing "$1"; }
counter lin | refuses 2 'is [1, 10, 10], but the architecture needs [1, 7, 7]' edit-model --cut 0 --paste <(counter lin --length 7) --paste-layers 0
refuses 2 'is made for classes, but this model predicts labels of 1' edit-model whole --cut 0 --paste <(counter dot) --paste-layers 0

# Float32 rounding is not a direction to fit: these features are an isometry of x, or nearly collinear.
gen-task representation --dim 2 --features 8 --examples 8 --normalise off --leak 1 --count 500 |
  eval-risk --baseline ols --baseline feature-ols |
  holds 'risk("ols"; "mse").value / risk("feature-ols"; "mse").value | near(1; 1e-4)'
gen-task representation --dim 3 --features 4 --examples 12 --noise 0 --depth 15 --count 4096 |
  eval-risk --baseline bayes --baseline feature-ridge |
  holds 'risk("bayes"; "mse").value < 0.01'
echo '{"x":[[1],[2],[3]],"y":[2,3,4],"labels_follow":true,"queries":2}' | refuses 2 'only one query' train --arch gpt2 -o out

# A dynamical prompt has one token for each state, and a prediction at each.
gen-task dynamics "${small[@]}" | train --arch gpt2 --steps 1 | eval-risk --held-out --count 2 |
  holds 'length == 20 and all(.model | .layout == "inputs" and .context == 10)'
