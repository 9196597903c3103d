# One or more `check` rows for each claim. The claims are in words, so each `statement` says which
# number stands for it here.
include "verdicts";
include "measures";

def last_risk($method): risks | the(.method == $method and .examples == $last);
def over_baseline($method): risks | map(select(.examples == $last))
  | score_ratio(the_score(.method == "model"); the_score(.method == $method));
def gap_closed: last_risk("raw-ridge") as $raw | ratio($raw - last_risk("model"); $raw - last_risk("bayes"));
def closes_gap($name): setting($name) | by_run(gap_closed) | named($name);
def main(f): $main_rows | final | by_run(f);

def curve($method; $tokens; $target): probes | map(select(.method == $method and .tokens == $tokens and .target == $target))
  | sort_by(.layer) | map(.value);
def curve($tokens; $target): curve("model"; $tokens; $target);
def beside_untrained($tokens; $target): ratio(curve($tokens; $target) | min; curve("untrained"; $tokens; $target) | min);
def best_layer: index(min);
def rise: ratio(last; min);

# The first checkpoint at which f has made 80% of its fall.
def settling_step(f): group_by(.step) | map(select(.[0].step) | [.[0].step, f])
  | (first[1] - 0.8 * (first[1] - last[1])) as $goal | first((.[] | select(.[1] <= $goal)), last)[0];

def pasted(f): $pasted_rows | risks | map(select(.examples == $last)) | by_run(f);
def pasted_risk($embedding): the(.embedding == $embedding and .method == "model");
def decoder($quantity): $decoders_rows[] | select(.quantity == $quantity)
  | {quantity: "\($quantity): \(.model | "\(.task), d = \(.dim), \(.steps) steps")", value, bound, verdict};

claim("near-bayes"; "a trained transformer nearly matches ridge regression on the true features";
  "At the last position its risk is at most 1.5 times the Bayes risk, and below a fifth of ridge on the raw inputs."; "risk.svg";
  "eval-risk MODEL --held-out --baseline bayes --baseline raw-ridge";
  (main(over_baseline("bayes")) | at_most(1.5) | named("risk / Bayes risk")
   | .note = (first($main_rows | final[] | select(.model))
      | "\(.model.layers) layers of width \(.model.width) after \(.step) steps, on d = D = \(.task.dim). The thresholds are ours.")),
  (main(over_baseline("raw-ridge")) | at_most(0.2) | named("risk / raw-input ridge"))),

claim("other-representations"; "the model stays near the best risk for other noise levels, depths and widths of the representation";
  "At the last position, the model closes at least 75% of the gap between raw-input ridge and the Bayes rule.";
  "settings.svg,settings-probes.svg";
  "gen-task representation --depth 4 .. | train --arch gpt2 .. | eval-risk --held-out --baseline bayes --baseline raw-ridge";
  [$settings_rows[].setting | select(test("^(base|noise|depth|features)"))] | unique[] | closes_gap(.) | at_least(0.75)
  | if .quantity == "base" then .note = (first(setting("base")[])
     | "Here and for dynamics: \(.model.layers) layers of width \(.model.width) after \(.step) steps.") else . end),

claim("lower-layers-compute-features"; "the lower layers compute the representation, and copy it to the label's token";
  "On both kinds of token, the best probe for the features has at most half the error of the untrained model's, "
  + "and lies in the lower half of the layers.";
  "main-probes.svg,positions.svg"; "probe MODEL --held-out --target features";
  ("x", "y") as $tokens
  | (main(beside_untrained($tokens; "features")) | at_most(0.5) | named("\($tokens) tokens: error / untrained")),
    (main(curve($tokens; "features") | best_layer / (length - 1)) | at_most(0.5) | named("\($tokens) tokens: best layer / depth"))),

claim("probe-shapes";
  "the error rises again in the upper layers, the copy comes a layer later, and a deeper representation takes more layers";
  "The last layer's error is at least 1.2 times the least; the best layer is at least half a layer later on y tokens than on x tokens, "
  + "and at depth 4 than at depth 1.";
  null; "probe MODEL --held-out --target features";
  (("x", "y") as $tokens | main(curve($tokens; "features") | rise) | at_least(1.2) | named("\($tokens) tokens: last error / least")),
  (main((curve("y"; "features") | best_layer) - (curve("x"; "features") | best_layer)) | at_least(0.5)
   | named("lag of the copy, in layers")),
  (def best($name): map(select(.setting == $name)) | curve("x"; "features") | best_layer;
   $settings_rows | by_run(best("depth-4") - best("depth-1")) | at_least(0.5) | named("best layer, depth 4 - depth 1"))),

claim("upper-layers-regress"; "the upper layers do linear regression on the representation";
  "From the layer where the features are best copied to the last, the error of the probe for the Bayes prediction falls by at least half.";
  null;
  "probe MODEL --held-out --baseline bayes";
  main((curve("y"; "features") | best_layer) as $cut | curve("x"; "bayes") | ratio(last; .[$cut])) | at_most(0.5)
   | named("last error / error at the copy")),

claim("learned-together"; "the representation and the regression are learned together, early in training";
  "The risk and the best probe on y tokens make 80% of their fall within two doublings of the step of each other, "
  + "and in the first quarter of training.";
  "trajectory.svg"; "gen-task representation | train --arch gpt2 --emit-at 100,200,400 | probe --held-out --target features";
  $main_rows | def risk_step: settling_step(last_risk("model")); def probe_step: settling_step(curve("y"; "features") | min);
  (by_run(ratio(risk_step; probe_step) | if . and . > 0 then log2 | fabs else null end) | at_most(2) | named("doublings between them")),
  (by_run(([risk_step, probe_step] | max) / (map(.step) | max)) | at_most(0.25) | named("the later one / all steps"))),

claim("pasting"; "the upper layers do linear regression unaided, on an embedding of one transformer layer";
  "On plain linear regression, that model's risk at the last position is within twice the Bayes risk, and below both controls. The linear "
  + "embeddings are only reported.";
  "pasting.svg";
  "edit-model MODEL --cut 2 --embedding transformer -o pasted; gen-task linear-regression --sphere | train --from pasted --freeze "
  + "'!(embed.*|positions.*|blocks.0.*)'";
  (("transformer", "copy", "linear") as $embedding
   | pasted(ratio(pasted_risk($embedding); the(.embedding == $embedding and .method == "bayes")))
   | if $embedding == "transformer" then at_most(2) else . end | named("\($embedding) / Bayes")),
  (pasted(ratio(pasted_risk("transformer"); pasted_risk("alone"))) | at_most(1) | named("transformer / one layer alone")),
  (pasted(ratio(pasted_risk("transformer"); pasted_risk("random"))) | at_most(1) | named("transformer / on random upper layers"))),

claim("mixtures"; "with several representations, all are computed, and one is selected after the regression";
  "The model closes 75% of the gap. On prompts of network 0, the other networks' features are read with at most half the untrained error, "
  + "and at the last layer with 1.2 times the least.";
  "mixture.svg"; "probe MODEL --held-out --where network=0 --target all_features:index=1";
  (closes_gap("mixture-3") | at_least(0.75) | .quantity = "gap closed"
   | .note = first(setting("mixture-3")[] | select(.model) | "\(.model.layers) layers after \(.step) steps.")),
  (setting("mixture-3") | def wrong(f): by_run([("all_features:index=1", "all_features:index=2") as $target | [., $target] | f] | mean);
   (wrong(.[1] as $target | .[0] | beside_untrained("x"; $target)) | at_most(0.5) | named("wrong features: error / untrained")),
   (wrong(.[1] as $target | .[0] | curve("x"; $target) | rise) | at_least(1.2) | named("wrong features: last error / least")))),

claim("dynamics"; "on dynamical systems, the first layer copies the earlier inputs, and the rest is as before";
  "The model closes 75% of the gap, and the probes for the previous input at layer 1 and for the features have at "
  + "most half the untrained error.";
  "dynamics.svg"; "gen-task dynamics | train --arch gpt2 | probe --held-out --target x:lag=1 --target features";
  (closes_gap("dynamics") | at_least(0.75) | .quantity = "gap closed"),
  (setting("dynamics")
   | (by_run(ratio(curve("all"; "x:lag=1")[1]; curve("untrained"; "all"; "x:lag=1")[1])) | at_most(0.5)
      | named("previous input: error / untrained")),
     (("features", "features:lag=1") as $target | by_run(beside_untrained("all"; $target)) | at_most(0.5)
      | named("\($target): error / untrained")))),

claim("where-it-breaks"; "nothing is published on these";
  "The model closes at least 75% of the gap between raw-input ridge and the Bayes rule; below 0, raw-input ridge is better."; "breaks.svg";
  "gen-task --like MODEL --world-seed 1 --count 8192 | eval-risk MODEL - --baseline bayes --baseline raw-ridge";
  (closes_gap("tiny") | .quantity = "2 layers of width 8"), (closes_gap("finite") | .quantity = "a finite training set"),
  (closes_gap("activation-tanh") | .quantity = "trained and tested on tanh"),
  ($shifts_rows | group_by(.shift)[] | .[0].shift as $shift | by_run(gap_closed)
   | named(if $shift == "unseen" then "tested on an unseen network" else "tested on \($shift) in the same network" end))
  | at_least(0.75)),

claim("constructions"; "Theorems 1 and 2: a decoder computes the representation, copies it, and runs gradient descent at every position";
  "Our explicit decoders equal direct descent to 1e-9, and are within the error bound of ridge."; "decoder.svg";
  "gen-model ridge-decoder | bound-check ridge-decoder --held-out";
  decoder("distance_to_descent"), decoder("error_over_bound")),

claim("probe-on-the-decoder"; "the decoder holds the features from layer L on x tokens, and from L + 1 on y tokens";
  "The first layer at which a probe's relative error is below 1e-6, for L = 2."; "decoder-probes.svg";
  "gen-model ridge-decoder --steps 3 | probe --held-out --target features";
  $decoders_rows | (["x", 2], ["y", 3]) as [$tokens, $layer]
  | {quantity: "\($tokens) tokens", value: (curve($tokens; "features") | map(. < 1e-6) | index(true))} | near($layer; 0))
