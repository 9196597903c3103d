# One or more `check` rows for each claim. The claims are in words, so each `statement` says which
# number stands for it here.
include "verdicts";
include "measures";

def risk_of($variant): the(.variant == $variant);
def gain($family; $map; $variant):
  map(select(.family == $family and .map == $map)) | by_run(ratio(risk_of($variant); risk_of("plain"))) | at_most(0.98);
def settings(test): map(select(.variant != "plain" and test) | [.family, .variant]) | unique[];

def fixed_gains: final | settings(is_combined | not) as [$family, $variant]
  | gain($family; "fixed"; $variant) | named("\($family), \($variant)");
def fresh_gains: final | settings(true) as [$family, $variant]
  | gain($family; "fixed"; $variant) as $fixed | gain($family; "fresh"; $variant) | named("\($family), \($variant)")
  | given($fixed; {verdict: null, bound: null, quantity: "\(.quantity) (no clear gain with a fixed map)"});
def combinations(risk; $name): final | settings(is_combined and .family != "linear") as [$family, $variant]
  | map(select(.family == $family and .map == "fixed"))
  | by_run(ratio(risk_of($variant); risk)) | at_least(1) | named("\($family), \($variant)\($name)");
# The paper's size leaves out our own sweep of gpt2.
def of_gpt2(f): if $gpt2_rows then $gpt2_rows | f else {quantity: "gpt2", error: "not run", verdict: "not run"} end;
def gpt2_figures: if $gpt2_rows then "gpt2-single.svg,gpt2-combined.svg" else null end;

def measured($quantity): {quantity: $quantity} + with_entries(select(.key | IN("value", "error", "se", "expected", "bound", "verdict")));
def gap($negatives): first($bounds_rows[] | select(.quantity == "gap" and .examples == 256 and .negatives == $negatives));
def gap_ratio($upper; $lower): ratio_of(gap($upper); gap($lower)) | at_most(1)
  | named("gap with \($upper) / with \($lower) negatives");

"Risk over that of plain attention, paired by seed, is at most 0.98." as $gain
| "gen-task linear-map --map fixed | train --arch attention --augment values --steps 1500 | eval-risk --held-out" as $command
|
claim("constructions"; "the attention output is the prediction of a dual model after one pass of gradient descent (Theorem 3.1)";
  "On trained models, in float64, the largest relative difference over the heads, skips, feed-forward blocks and stacked layers is at "
  + "most 1e-12."; "steps.svg";
  "gen-task linear-map | train --arch attention | bound-check dual-model --held-out --by-step";
  $duals_rows | map(select(.bound)) | group_by(.model.name)[] | max_by(.value) | measured(.model.name)
  | if .quantity == "gpt2" then .note = "The feed-forward blocks of gpt2 have a layer norm and GELU, which the theorem does not cover."
     else . end),

claim("random-features"; "the dual model rests on random features; the rate m^(-1/2) is the usual one for a mean of m terms";
  "The log-log slope of the median error from 12 to 12,000 features is -0.5 within 4 standard errors."; "features.svg";
  "bound-check random-features --gain 2";
  ($features_rows[] | select(.quantity == "slope")
   | measured("slope at gain \(.gain), where the mean |u_k + u_q|^2 is \(.mean_square_sum * 100 | round / 100)")),
  ($duals_rows[] | select(.quantity == "distance_to_exact_softmax")
   | measured("error of the trained model (\(.model.name)), where it is \(.mean_square_sum * 10 | round / 10)"))),

claim("generalisation-bound"; "the dual model's excess loss is O(sqrt(Tr K) / N) (Theorem 3.2)";
  "With explicit constants, the gap passes its bound in at most 5% of the samples, and its second moment is the exact one within 4 "
  + "standard errors. The published O() has no constant, and gets no verdict.";
  "bounds.svg"; "bound-check dual-generalisation --negatives 4";
  $bounds_rows | group_by(.negatives)[] | "\(.[0].negatives) negatives" as $setting
  | (map(select(.quantity == "share_beyond_bound")) | max_by(.value) | measured("\($setting): largest share beyond the bound")),
    (map(select(.quantity == "mean_square_gap")) | max_by((.value - .expected | fabs) / .se)
     | measured("\($setting): second moment, at the size where it is furthest off")),
    (map(select(.quantity == "looseness")) | min_by(.value) | measured("\($setting): least bound / gap")),
    (.[] | select(.quantity | IN("gap_slope", "excess_slope")) | measured("\($setting): \(.quantity | sub("_"; " "))"))),

claim("more-negatives"; "more negative samples generalise better";
  "On 256 demonstrations, the mean gap falls with the number of negatives."; null;
  "bound-check dual-generalisation --examples 256 --negatives 16";
  gap_ratio(4; 1), gap_ratio(16; 1), (gap_ratio(16; 0) | del(.test))),

claim("modifications-help"; "regularising, augmenting and negative samples each improve one attention layer";
  "The map is fixed. \($gain)"; "layer-single.svg"; $command; $layer_rows | fixed_gains),

claim("gains-survive-fresh-maps"; "the paper does not say this; its map seems to be fixed for a whole run";
  "The map is fresh in each prompt, the only case that needs learning in context. Where a fixed map gave a gain: \($gain)";
  null; $command | sub("fixed"; "fresh"); $layer_rows | fresh_gains),

claim("combinations-are-worse"; "on the trigonometric and exponential tasks, combinations are worse than regularising or augmenting alone";
  "With a fixed map, a combination's risk is at least that of each of the two, paired by seed."; "layer-combined.svg"; $command;
  $layer_rows | combinations([risk_of("regularised", "values")] | min; ""),
    (("regularised", "values") as $alone | combinations(risk_of($alone); " / \($alone)"))),

claim("modifications-help-gpt2"; "the paper's synthetic tasks have one layer";
  "The map is fixed. \($gain)"; gpt2_figures; $command | sub("attention"; "gpt2"); of_gpt2(fixed_gains)),

claim("gains-survive-fresh-maps-gpt2"; "the paper's synthetic tasks have one layer";
  "The map is fresh in each prompt. Where a fixed map gave a gain: \($gain)"; null;
  $command | sub("attention"; "gpt2") | sub("fixed"; "fresh"); of_gpt2(fresh_gains)),

claim("regulariser-raises-rank"; "the regulariser helps by raising the rank of the attention matrix";
  "The trained pattern's effective rank is at least that at alpha = 0. One layer's prediction uses only the query's row, so there the "
  + "rank cannot be the cause of a gain.";
  "ranks.svg,alphas.svg"; "attn-dump MODEL --held-out --effective-rank";
  ("fixed", "fresh") as $map | (-0.1, 0.1) as $alpha
  | $ranks_rows | map(select(.quantity == "effective_rank" and .map == $map))
  | by_run(ratio(the(.alpha == $alpha); the(.alpha == 0))) | at_least(1) | named("\($map) map, alpha = \($alpha)"))
