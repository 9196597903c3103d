# One or more `check` rows for each claim. The paper's claims are in words, so each `statement` says
# which number stands for it here.
include "verdicts";

def excess: map(select(.metric == "excess"));
def model($name; $heads): .model.name == $name and .model.heads == $heads and .model.layers == $layers;
def main: model("plain"; 8);
def risk_ratio(upper; lower): $risk_rows | excess | by_seed(score_ratio(the_score(upper); the_score(lower)));

# How many heads share a layer's importance: 1 / the sum of its squares, from 1 to 8.
def heads_in_use: if all(.importance != null) then 1 / (map(pow(.importance; 2)) | add) else null end;
def importance_of(test): $importance_rows | excess | map(select(has("head") and test));
def uses_most_heads: map(select(.layer == 0)) | by_seed(heads_in_use) | at_least(6);
def uses_one_head: map(select(.layer > 0))
  | by_seed(group_by(.layer) | map(map(.importance) | max) | if all(. != null) then min else null end) | at_least(0.5);
def first_layer(test): importance_of(test) | uses_most_heads;
def later_layers(test): importance_of(test) | uses_one_head;
def zetas: [$importance_rows[].task.zeta | select(. > 0)] | unique[];

def p_probing($zeta; control; $name; $most_steps): $p_probing_rows | map(select(.task.zeta == $zeta and .steps <= $most_steps))
  | group_by(.task.queries)[]
  | .[0].task.queries as $queries
  | by_seed(def best(test): map(select(test)) | min_by(.value) | scored;
            score_ratio(best(main and .method == "model"); best(control))) | at_most(1) | named("\($name), \($queries) queries");
def p_probing($zeta; control; $name): p_probing($zeta; control; $name; infinite);
def no_attention: main and .method == "no-attention";
def one_head: model("plain"; 1) and .method == "model";

# Treating the two errors as independent overstates that of the ratio, as the prompts are shared.
def setting_name: .task | "prior \(.prior), n = \(.examples), noise \(.noise), zeta \(.zeta)";
def algorithm_ratio(upper; lower): $algorithms_rows | excess | group_by(.setting)[]
  | first(.[] | select(upper)) as $a | first(.[] | select(lower)) as $b
  | ratio_of($a; $b) | at_most(1) | named($a | setting_name);
def uncapped_ratio(lower): $uncapped_rows | excess[] | . as $a
  | ratio_of($a; first($algorithms_rows | excess[] | select(.setting == $a.setting and lower))) | at_most(1)
  | named("\($a | setting_name), up to 2^30 steps");
def tuned($method): .method == $method and .rate == "auto";
# The paper says that pre-GD can win, which one setting shows.
def pre_gd_over(lower): [algorithm_ratio(tuned("pre-gd"); lower)]
  | .[], uncapped_ratio(lower), (min_by(.ratio_of | .[0].value / .[1].value) | .quantity = "its best setting");
def four_steps($method): .method == $method and .rate != "auto";

# Of the rows of `layer-descent` for one model and layer.
def descends($layer): def unexplained($method): the_score(.method == $method);
  (by_seed(unexplained("pre-gd")) | at_most(0.1) | named("layer \($layer): unexplained by pre-GD")),
  (by_seed(score_ratio(unexplained("pre-gd"); unexplained("gd"))) | at_most(1) | named("layer \($layer): unexplained by pre-GD / by GD"));

def encoder_importance: $softmax_rows | excess | map(select(.heads == 8 and has("head")));
def encoder_over($heads; $method): $softmax_rows | excess | map(select(has("head") | not))
  | by_run(score_ratio(the_score(.heads == 8 and .method == "model"); the_score(.heads == $heads and .method == $method)));

def theory(test): $theory_rows[] | select(test) | del(.kind, .claim, .task, .model, .step);

claim("heads-help"; "more heads give a lower risk";
  "Eight heads end at least 35% below one head, and below tuned ridge."; "heads.svg,depth.svg";
  "eval-risk MODEL --held-out --baseline ridge";
  (risk_ratio(main; model("plain"; 1)) | at_most(0.65) | named("risk of 8 heads / 1 head")
   | .note = (first($risk_rows[] | select(main))
      | "Here and below, unless a claim says otherwise: linear attention with \(.model.layers) layers of width \(.model.width), after "
        + "\(.step) steps on d = \(.task.dim), s = \(.task.sparsity), n = \(.task.examples). The paper's models "
        + "are recalled to use softmax, and the thresholds are ours.")),
  (risk_ratio(main; .method == "ridge") | at_most(0.65) | named("risk of 8 heads / ridge"))),

claim("first-layer-uses-all-heads"; "all heads of the first layer are essential";
  "At least 6 of the first layer's 8 heads are in use, counted as 1 / the sum of squared importances."; "importance.svg";
  "eval-risk MODEL --held-out --mask-each-head";
  first_layer(main and .task.zeta == 0) | named("heads in use")),

claim("later-layers-use-one-head"; "one head dominates each later layer";
  "In every later layer, one head has at least half of the importance."; null;
  "eval-risk MODEL --held-out --mask-each-head";
  later_layers(main and .task.zeta == 0) | named("top head's share, in the layer where it is least")),

claim("pruning"; "the pruned model performs like the full one, and beats one head";
  "With one head left in each later layer, the fine-tuned model is within 20% of the full one and below one head."; "pruning.svg";
  "edit-model MODEL --keep 1.H --keep 2.H -o PRUNED; gen-task .. | train --from PRUNED";
  (risk_ratio(model("fine-tuned"; 8); main) | at_most(1.2) | named("risk of fine-tuned / full")),
  (risk_ratio(model("fine-tuned"; 8); model("plain"; 1)) | at_most(1) | named("risk of fine-tuned / 1 head"))),

claim("layer-probes"; "by layer, the pruned model tracks the full one, and both beat one head";
  "After every later layer, a probe for the label errs at most 20% more on the fine-tuned model than on the full "
  + "one, and less on both than on one head.";
  "layers.svg"; "probe MODEL --held-out --tokens query --target y_clean";
  def worst(upper; lower): $layers_rows | map(select(.method == "model" and .target == "y_clean" and .metric == "mse" and .layer > 1))
    | by_seed(group_by(.layer) | map(score_ratio(the_score(upper); the_score(lower))) | max_by(.value));
  (worst(model("fine-tuned"; 8); main) | at_most(1.2) | named("worst ratio, fine-tuned / full")),
  (worst(main; model("plain"; 1)) | at_most(1) | named("worst ratio, full / 1 head")),
  (worst(model("fine-tuned"; 8); model("plain"; 1)) | at_most(1) | named("worst ratio, fine-tuned / 1 head"))),

claim("p-probing-is-faster"; "descent on the multi-head first layer's output converges faster than on either control";
  "Within 8 steps, P-probing reaches a lower risk with 8 heads than before attention, and than with 1 head."; "p-probing.svg";
  "gen-task --like MODEL --queries 11 | probe MODEL - --p-probing";
  p_probing(0; no_attention; "8 heads / no attention"; 8), p_probing(0; one_head; "8 heads / 1 head"; 8)),

claim("p-probing-ends-lower"; "descent on the multi-head first layer's output reaches a lower risk than on either control";
  "The least risk over 256 steps of P-probing is lower with 8 heads than before attention, and than with 1 head. With 11 queries there "
  + "are more labels than dimensions, unless d is 16."; null;
  "gen-task --like MODEL --queries 11 | probe MODEL - --p-probing";
  p_probing(0; no_attention; "8 heads / no attention"), p_probing(0; one_head; "8 heads / 1 head")),

claim("heads-take-coordinates"; "in the construction, each head of the first layer rescales its own coordinates";
  "A head of the first layer puts at least half of its squared coefficients on one coordinate; with supports confined to a block, the "
  + "heads put at least 90% inside it.";
  "coordinates.svg,blocks.svg"; "attn-dump MODEL --held-out --layer 0 --coordinates";
  def share(test; part): $coordinates_rows | map(select(test)) | by_seed(group_by(.head) | map(map(.value *= .value) | part) | mean);
  (share(main; map(.value) | max) | at_least(0.5) | named("mean share of a head's top coordinate")),
  (share(.model.name == "confined"; map(select(.coordinate | IN($coordinates_rows[-1].task.support[])).value) | add)
   | at_least(0.9) | named("mean share inside the block"))),

claim("first-layer-computes-rhat-x"; "the first layer turns x into rhat o x";
  "After the first layer, a linear probe recovers rhat o x at the queries with a relative error of at most 0.1."; "rhat-x.svg";
  "probe MODEL --held-out --tokens query --target rhat-x";
  $layers_rows | by_seed(the_score(main and .method == "model" and .target == "rhat-x" and .metric == "relative_error" and .layer == 1))
  | at_most(0.1) | named("relative error")),

claim("later-layers-descend";
  "the first layer preprocesses the examples, and the later ones take simple steps of optimisation on the result";
  "After each later layer, the nearest steps of pre-GD leave at most a tenth of the model's prediction unexplained, and less than the "
  + "nearest steps of plain GD do."; "descents.svg"; "bound-check layer-descent MODEL --held-out";
  range(2; $layers + 1) as $layer | $descents_rows | map(select(.layer == $layer))
  | (map(select(main)) | descends($layer)),
    (by_seed(the_score(model("plain"; 1) and .method == "gd")) | at_most(0.1) | named("1 head, layer \($layer): unexplained by GD"))),

claim("other-prompts"; null;
  "Without further training, the risk of the model with eight heads is below that of ridge, tuned for those prompts.";
  "by-examples.svg,by-noise.svg"; "gen-task --like MODEL --examples 8 --count 8192 | eval-risk MODEL - --baseline ridge";
  $shifts_rows | excess | group_by(.task.noise != 0.1, .task.noise, .task.examples)[] | .[0].task as $task
  | by_seed(score_ratio(the_score(main); the_score(.method == "ridge"))) | at_most(1)
  | named("n = \($task.examples), noise \($task.noise): 8 heads / ridge")),

claim("correlated-inputs"; "the head pattern and the gain in P-probing persist for zeta up to 0.4";
  "With the input covariance I + zeta 11', the first layer uses at least 6 heads, later layers one, and P-probing ends lower.";
  "importance-zeta.svg,p-probing-zeta.svg";
  "gen-task sparse-regression --zeta 0.4 .. | train ..";
  zetas as $zeta
  | (first_layer(main and .task.zeta == $zeta) | named("zeta \($zeta): heads in use in the first layer")),
    (later_layers(main and .task.zeta == $zeta) | named("zeta \($zeta): top head's share in later layers")),
    p_probing($zeta; no_attention; "zeta \($zeta): P-probing, 8 heads / no attention"),
    p_probing($zeta; one_head; "zeta \($zeta): P-probing, 8 heads / 1 head")),

claim("mlp-changes-little"; "adding MLP layers changes little";
  "An MLP after each layer changes the risk by at most 20%, on the same prompts and steps."; "variants.svg";
  "train --arch linear --mlp-width 256 ..";
  ($risk_rows | excess) as $rows
  | ($rows | by_seed(ratio(the(model("mlp"; 8)); the(main)) | if . then . - 1 | fabs else . end) | at_most(0.2)
     | named("relative change in risk")),
    ($rows | by_seed(the(model("mlp"; 8)) - the(main)) | named("paired difference in risk")
     | .note = "\(first($rows[] | select(model("mlp"; 8))).model.parameters) parameters against "
       + "\(first($rows[] | select(main)).model.parameters)")),

claim("softmax-behaves-alike"; "as recalled, the paper's trained models use softmax, and the theory linear attention";
  "Softmax attention also ends below tuned ridge, and shows the same head pattern."; "importance-variants.svg";
  "train --arch linear --attention softmax ..";
  (risk_ratio(model("softmax"; 8); .method == "ridge") | at_most(1) | named("risk of softmax / ridge")),
  (risk_ratio(model("softmax"; 8); main) | named("risk of softmax / linear")),
  (first_layer(model("softmax"; 8)) | named("heads in use in the first layer")),
  (later_layers(model("softmax"; 8)) | named("top head's share in later layers"))),

claim("encoder-heads-help"; "more heads give a lower risk";
  "With softmax and MLPs, eight heads end at least 35% below one head, and below tuned ridge."; null;
  "train --arch linear --attention softmax --mlp-width 128 --optimizer muon ..";
  (encoder_over(1; "model") | at_most(0.65) | named("risk of 8 heads / 1 head")
   | .note = (first($softmax_rows[] | select(.model))
      | "Here and in the next three claims: softmax attention and MLPs, with \(.model.layers) layers of width \(.model.width), after "
        + "\(.step) steps of Muon. The thresholds are those of the linear model.")),
  (encoder_over(8; "ridge") | at_most(0.65) | named("risk of 8 heads / ridge")),
  (encoder_over(8; "lasso") | named("risk of 8 heads / lasso"))),

claim("encoder-first-layer-uses-all-heads"; "all heads of the first layer are essential";
  "At least 6 of the first layer's 8 heads are in use, counted as 1 / the sum of squared importances."; "importance-encoder.svg";
  "eval-risk MODEL --held-out --mask-each-head";
  encoder_importance | uses_most_heads | named("heads in use")),

claim("encoder-later-layers-use-one-head"; "one head dominates each later layer";
  "In every later layer, one head has at least half of the importance."; null;
  "eval-risk MODEL --held-out --mask-each-head";
  encoder_importance | uses_one_head | named("top head's share, in the layer where it is least")),

claim("encoder-later-layers-descend";
  "the first layer preprocesses the examples, and the later ones take simple steps of optimisation on the result";
  "After each later layer, the nearest steps of pre-GD leave at most a tenth of the model's prediction unexplained, and less than the "
  + "nearest steps of plain GD do."; null; "bound-check layer-descent MODEL --held-out";
  $softmax_rows | map(select(.heads == 8 and .quantity == "unexplained" and .layer > 1)) | group_by(.layer)[] | descends(.[0].layer)),

claim("pre-gd-beats-gd"; "preprocessing and then descending can outperform plain descent";
  "With the rate 1 / lambda_max and tuned steps, the risk of pre-GD over that of GD is below 1 in one of our six settings "
  + "of d = 16, s = 4.";
  "descent.svg,algorithms.svg";
  "gen-task sparse-regression .. | eval-risk --baseline pre-gd:rate=auto --baseline gd:rate=auto";
  pre_gd_over(tuned("gd"))),

claim("pre-gd-beats-ridge"; "preprocessing and then descending can outperform ridge regression";
  "With the rate 1 / lambda_max and tuned steps, the risk of pre-GD over that of tuned ridge is below 1 in one of our six settings."; null;
  "gen-task sparse-regression .. | eval-risk --baseline pre-gd:rate=auto --baseline ridge";
  pre_gd_over(.method == "ridge")),

claim("pre-gd-in-few-layers"; "a transformer can implement pre-GD, with one layer for each step; no gain is claimed for so few steps";
  "With 4 steps at one tuned rate, as the constructed network runs them, the risk of pre-GD over that of GD is below 1."; null;
  "gen-task sparse-regression .. | eval-risk --median --baseline pre-gd:steps=4 --baseline gd:steps=4";
  algorithm_ratio(four_steps("pre-gd"); four_steps("gd"))),

claim("constructions"; "Propositions 4.1 and 4.2"; "The explicit weights compute GD and pre-GD."; null;
  "gen-model pre-gd | bound-check construction --held-out";
  theory(.claim == "construction") | .quantity = "\(.method): largest difference"),

claim("risk-bounds"; "Theorems 5.1 and 5.2, up to hidden constants";
  "The 90% quantile of the risk, over the theorem's rate, does not grow with n. No run can confirm a bound with a hidden constant.";
  "bounds.svg";
  "bound-check pre-gd-bound; bound-check gd-bound";
  ("pre-gd", "gd") as $method | theory(.claim == "\($method)-bound" and .quantity == "ratio_growth")
  | .quantity = "\($method), d = \(.dim): ratio at the largest n / at the smallest"),

claim("softmax-limit"; "with small scores, a softmax head computes x_j rhat_j";
  "A softmax head with small scores tends to the published limit. (The corrected limit subtracts the product of the means of x_j and y.)";
  null;
  "gen-task sparse-regression --count 256 | bound-check softmax-limit --eps 0.001 --formula published";
  theory(.quantity == "remainder_over_bound") | .quantity = "\(.formula) limit: remainder / bound")
