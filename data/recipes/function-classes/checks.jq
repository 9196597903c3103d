# One or more `check` rows for each claim. Where a claim is in words, its `statement` says which
# number stands for it here.
include "verdicts";
include "measures";

def last_of($method): map(select(method_name == $method)) | max_by(.examples);
def follows_exact: {value: (map((.value - exact | fabs) / .se) | max)} | exactly_at_most(4);
def model_note: first(.[] | select(.model))
  | "\(.model.layers) layers of width \(.model.width) after \(.step) steps, on d = "
    + "\(.task.dim)\(if .model.freeze then ", with a fixed random read-in" else "" end).";

def shifted($name): $shifts_rows | risks | map(select(.shift == $name))
  | by_run(ratio(last_of("model").value; last_of("zero").value)) | named($name | sub("_"; " "));

def mean_over_positions($method): map(select(method_name == $method and .examples > 0).value) | mean;
def against($class; $method): ($baselines_rows | risks | map(select(.class == $class)) | mean_over_positions($method)) as $theirs
  | $classes_rows | risks | map(select(.class == $class)) | by_run(ratio(mean_over_positions("model"); $theirs))
  | named("\($class): model / \($method)");

def pool_risk($trained; $tested): the(.pool == $trained and .task.pool == $tested) / .[0].task.dim;
def pools(f): $pools_rows | risks | by_run(f);

def ahn_loss($step): $ahn_rows | map(select(.kind == "train" and .step <= $step and .step > $step - 20)) | by_run(map(.loss) | median);
def one_layer_optimum: 5 * 6 / 26;

claim("least-squares-curve"; "without noise, the error / d of least squares after k examples is max(0, 1 - k / d)";
  "Every point below k = d is within 4 standard errors of that, and every later one is below 1e-6. At k = d it is the median over prompts.";
  "curves.svg"; "gen-task linear-regression --dim 20 --examples 40 --count 4096 | eval-risk --baseline ols --at all --median";
  curve("ols"; 0)
  | (map(select(.examples < .task.dim)) | follows_exact | named("k < d: largest gap, in standard errors")),
    (({value: (map(select(.examples >= .task.dim).value) | max)} | named("k >= d: largest error / d")
      | .note = "At k = d a rare prompt is singular to float32's precision, and decides the mean. So that row has no verdict."),
     (.[] | select(.examples == .task.dim) | {value: (.median / .task.dim)} | named("k = d: median error / d")),
     ({value: (map(select(.examples > .task.dim).value) | max)} | named("k > d: largest error / d"))
     | exactly_at_most(1e-6))),

claim("averaging-curve"; "the error / d of averaging is (d + 1) / k";
  "Every point is within 4 standard errors of that."; null;
  "gen-task linear-regression --dim 20 --examples 40 --count 4096 | eval-risk --baseline averaging --at all";
  curve("averaging"; 0) | follows_exact | named("largest gap, in standard errors")),

claim("double-descent"; "with noise, the mean risk of least squares is infinite for k within 1 of d";
  "No sample shows an infinite mean. More than 5 from d, the excess risk is within 4 standard errors of its closed form, and the highest "
  + "mean is within 1 of d."; null;
  "gen-task linear-regression --dim 20 --examples 40 --noise 1 --count 4096 | eval-risk --baseline ols --at all --median";
  curve("ols"; 1)
  | (map(select(.examples == 0 or (.examples - .task.dim | fabs) > 5)) | follows_exact | named("largest gap, in standard errors")),
    (max_by(.value) | ({value: (.examples - .task.dim | fabs)} | exactly_at_most(1) | named("distance of the peak from d")),
                      {quantity: "mean / median at the peak", value: (.value * .task.dim / .median)})),

claim("linear-functions";
  "a transformer learns linear functions in context: at d = 20 its error / d is 0.02 after d examples and 0.0006 after 2 d";
  "After 2 d examples the error / d is below 0.05. That after d examples is only reported."; "linear.svg";
  "gen-task linear-regression --dim 5 --examples 10 | train --arch gpt2 | eval-risk --held-out --baseline ols "
  + "--baseline knn --baseline averaging";
  ([$linear_rows, ""], [$fast_rows, "fast recipe: "]) as [$rows, $name] | $rows | risks | map(per_dim) | model_note as $note
  | (by_run(last_of("model") | scored) | at_most(0.05) | named("\($name)error / d after 2 d examples")
     | .note = "\($note) The thresholds are ours."),
    (by_run(the_score(.method == "model" and .examples == .task.dim)) | named("\($name)error / d after d examples"))),

claim("shifts"; "the transformer keeps much of its accuracy when the prompts' distribution changes";
  "At the last position, its risk is at most a fifth of that of predicting 0. For an orthogonal query nothing beats 0, and it is within a "
  + "fifth of that. Noise and scales are only reported.";
  "shifts.svg"; "gen-task --like MODEL --shift skewed --count 1024 | eval-risk MODEL - --baseline ols --baseline zero";
  (("quadrants", "overlap", "subspace", "skewed") as $name | shifted($name) | at_most(0.2)),
  (shifted("orthogonal") | at_most(1.2)),
  ([$shifts_rows[].shift | select(test("_"))] | unique[] | shifted(.))),

claim("other-classes"; "on sparse linear functions, two-layer networks and decision trees, it matches or beats the algorithms for them";
  "Its risk, averaged over 1 or more examples, is at most 1.1 times theirs. The other ratios are only reported; "
  + "for classification they are of accuracies.";
  "classes.svg"; "gen-task decision-tree | train --arch gpt2 | eval-risk --held-out --baseline tree --baseline boosted-trees";
  (against("sparse"; "lasso") | at_most(1.1) | .note = ($classes_rows | map(select(.class == "relu")) | "Here and below: \(model_note)")),
  ((against("relu"; "relu-net"), against("tree"; "tree", "boosted-trees")) | at_most(1.1)),
  against("tree"; "tree on signs"), against("sparse"; "ols"), against("quadratic"; "bayes"), against("classification"; "averaging")),

claim("finite-pools"; "a finite pool of training functions is enough, if it is large";
  "With the largest pool, the risk on fresh functions is at most 1.5 times that of a model trained on fresh ones."; "pools.svg";
  "gen-task linear-regression --pool 64 | train --arch gpt2 -o MODEL; gen-task --like MODEL --pool 0 | eval-risk MODEL -";
  ([$pools_rows[].pool | select(. > 0)] | unique) as $sizes
  | (pools(ratio(pool_risk($sizes | max; 0); pool_risk(0; 0))) | at_most(1.5) | named("largest pool / no pool")
     | given(pools(pool_risk(0; 0)) | exactly_at_most(0.5);
             {verdict: "inconclusive", note: "The model without a pool has not learned the task either."})),
    ($sizes[] as $size | (pools(pool_risk($size; $size)) | named("pool of \($size): error / d on it")),
                         (pools(pool_risk($size; 0)) | named("pool of \($size): error / d on fresh functions")))),

claim("curriculum"; "the curriculum speeds up training";
  "After the same number of steps, the risk at the last position is lower with it than without."; null;
  "gen-task linear-regression --examples 10 --curriculum 8000 --grow-dim 1,1 --grow-examples 2,2 | train --arch gpt2 --context 22";
  $curriculum_rows + ($pools_rows | map(select(.pool == 0))) | risks
  | by_run(ratio(the(.task.curriculum); the(.task.curriculum | not))) | at_most(1) | named("with / without")),

claim("ahn-losses";
  "three linear layers have batch losses of about 5 at the start, 0.19-0.20 at step 1,000, 0.0054-0.0093 at 5,000 "
  + "and 0.0011-0.0028 at 9,900";
  "The median loss of the 20 batches up to that step is not outside the published range by more than its error over runs. `expected` is "
  + "the middle of the range, and 'about 5' is 4.5-5.5.";
  "ahn.svg"; "gen-task linear-regression | train --arch lsa --params block --layers 3 --batch 4000 --lr 0.001 --clip 1000 --warmup 0 "
  + "--schedule constant --init-scale 0.005 --steps 10000 --log losses";
  (published_losses as [$step, $low, $high]
   | ahn_loss($step) | meets($low; $high) | named("loss at step \($step)")),
  ($ahn_rows | risks | map(select(.layers == 3)) | by_run(.[0] | scored) | named("test risk at the end"))),

claim("one-layer-optimum"; "one linear layer has the least risk d (d + 1) / (n + d + 1) = 1.154";
  "A trained layer is within 2% of that."; null; "gen-task linear-regression | train --arch lsa --params block | eval-risk --held-out";
  $ahn_rows | risks | map(select(.layers == 1))
  | (by_run(.[0] | {value: (.value / one_layer_optimum - 1 | fabs), se: (.se / one_layer_optimum)}) | named("relative gap")),
    (by_run(.[0].value / ($constructions_rows | risks[0].value) - 1 | fabs)
     | named("relative gap to the optimal layer, on the same prompts"))
  | at_most(0.02)),

claim("constructions"; "one linear layer can be a step of gradient descent (von Oswald et al.), and the best step has that risk";
  "The explicit layer equals the step to 1e-10, and the optimal one is within 4 standard errors of 1.154."; null;
  "gen-model gd --steps 1 | bound-check construction --held-out; gen-model regression-optimum | eval-risk --held-out";
  ($constructions_rows[] | select(.quantity == "largest_difference") | {quantity, value, bound, verdict}),
  ($constructions_rows | risks[] | {value, se} | agrees_with(one_layer_optimum) | named("risk of the optimal layer")))
