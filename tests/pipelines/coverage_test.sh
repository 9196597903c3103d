#!/usr/bin/env bash
# Every kind of standard error, by simulation: over many independent repeats, value +- 1.96 se must
# cover the truth about 95% of the time. The truth is a closed form, or else the mean of the repeats.
source "$(dirname "$0")/common.sh"
repeats=200

# covers NAME FILTER [TRUTH]: FILTER makes {value, se} of each row that counts. With 200 repeats a true
# 95% is seen as 88% or more but for one time in 20,000. An error may also not be needlessly large.
covers() {
  jq -sc --arg name "$1" --argjson truth "${3-null}" "map($2)"' | (map(.value) | add / length) as $mean | ($truth // $mean) as $t
    | {name: $name, repeats: length, covered: (map(select((.value - $t | fabs) <= 1.96 * .se)) | length),
       se_over_sd: ((map(.se * .se) | add) / (map(pow(.value - $t; 2)) | add) | sqrt)}' >coverage
  cat coverage >&2
  holds <coverage ".[0] | .repeats == $repeats and .covered >= 0.88 * .repeats and .se_over_sd < ${LARGEST-1.3}"
}
# repeated TASK OPTION..: each seed is a task of its own, and so gets rows of its own.
repeated() { for ((seed = 1; seed <= repeats; ++seed)); do gen-task "$@" --split test --seed $seed; done; }
mse='select(.metric == "mse")'

task=(linear-regression --dim 3 --examples 6 --queries 2 --noise 0.5)
gen-task "${task[@]}" | train --arch linear --layers 2 --heads 2 --width 8 --steps 600 --batch 32 --lr 0.01 -o model
repeated "${task[@]}" --count 300 >prompts

eval-risk prompts --baseline zero | covers risk "$mse" 3.25
eval-risk model prompts --mask-head 0.0 --metric pearson --metric spearman >rows
covers 'paired difference' "$mse | select(.delta) | {value: .delta, se: .delta_se}" <rows
for metric in pearson spearman; do
  covers $metric "select(.metric == \"$metric\" and (.delta | not))" <rows
  covers "difference of $metric" "select(.metric == \"$metric\" and .delta) | {value: .delta, se: .delta_se}" <rows
done
# Where a mean is the best constant, its error counts only squared, and the jackknife doubles such a variance.
for ablation in resample mean; do
  [[ $ablation == mean ]] && LARGEST=1.5
  for hook in blocks.0.hook_resid_post:tokens=query blocks.1.hook_attn_out; do
    eval-risk model prompts --ablate $hook --ablation $ablation | jq -c "$mse | select(.delta)" >rows
    covers "$ablation $hook" . <rows
    covers "difference by $ablation $hook" '{value: .delta, se: .delta_se}' <rows
  done
done
unset LARGEST
repeated "${task[@]}" --count 1500 | probe model - --hook blocks.0.hook_resid_post --tokens query --control=false >rows
covers probe "$mse" <rows
covers 'ratio of a probe' 'select(.metric == "relative_error")' <rows
attn-dump model prompts --statistics --layer 0 --head 0 | covers attention 'select(.quantity == "entropy")'

# Accuracies, also where most repeats see no miss: the label is the one token but once in 100.
repeated linear-classification --dim 3 --examples 6 --count 200 | eval-risk --baseline ridge:lambda=0.1 --metric matthews --metric f1 >rows
for metric in accuracy matthews f1; do covers $metric "select(.metric == \"$metric\")" <rows; done
awk -v repeats=$repeats 'BEGIN { srand(1); for (r = 0; r < repeats; ++r) for (i = 0; i < 40; ++i)
  printf "{\"tokens\":[0],\"label\":%d,\"task\":{\"name\":\"r%d\"}}\n", rand() < 0.01, r }' |
  eval-risk --baseline unigram:symbols=2 | LARGEST=3 covers 'accuracy near 1' 'select(.metric == "accuracy")' 0.99

# The seeds of a sweep share their test prompts.
for seed in 1 2 3; do gen-task "${task[@]}" --seed $seed | train --arch lsa --steps 300 --batch 64 --seed $seed; done >models
eval-risk models prompts | cat-records --group-by task.seed | covers 'mean over seeds' "$mse"

# A table's prompts share its test rows. Each repeat has a new table of 300 rows, with y = a + noise.
for ((seed = 1; seed <= repeats; ++seed)); do
  awk -v seed=$seed 'BEGIN { srand(seed); print "a,y"; for (i = 0; i < 300; ++i) { a = rand(); print a "," a + rand() } }' >"table-$seed.csv"
  gen-task table "table-$seed.csv" --target y --examples 8 --queries 2 --split test --count 600
done | eval-risk --baseline knn --metric pearson >rows
covers table "$mse" <rows
covers 'correlation on a table' 'select(.metric == "pearson")' <rows
