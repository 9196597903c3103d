#!/usr/bin/env bash
# bound-check layer-descent finds the algorithm that a model was built to run, and the classifiers refuse what is no class.
source "$(dirname "$0")/common.sh"

few=(--held-out --count 96 --tune-count 64)
# Layer l of `gd` has taken l steps. The first layer of `pre-gd` only preprocesses, and so predicts 0.
gen-model gd --steps 3 --rate 0.125 | tee gd.model | bound-check layer-descent "${few[@]}" |
  holds '(map(select(.method == "gd")) | map(.steps) == [1, 2, 3] and all(.value < 1e-20 and .prompts == 32)
          and (.[1:] | all(.rate == 0.125 and (.coefficient | near(1; 1e-9)))))
         and (map(select(.method == "pre-gd")) | all(.value > 0.05))'
gen-model pre-gd --steps 2 --rate 0.03125 | bound-check layer-descent "${few[@]}" |
  holds_with_errors 'all(has("error") == (.layer == 1))
    and (map(select(.layer > 1)) | all(if .method == "pre-gd" then .value < 1e-20 and .steps == .layer - 1 else .value > 0.05 end))'

refuses 2 'lower --tune-count' bound-check layer-descent gd.model --held-out --count 8 -o out
gen-model counting | refuses 2 'needs vector prompts' bound-check layer-descent --held-out -o out

for baseline in logistic svm; do
  gen-task linear-regression --count 4 | refuses 2 'is no class' eval-risk --baseline $baseline -o out
  # By symmetry, the midpoint of two examples is as likely to be of either class.
  echo '{"x": [[-1], [3], [1]], "y": [0, 1, 0]}' | eval-risk --baseline $baseline --per-prompt | holds '.[0].prediction | near(0.5; 1e-9)'
done
