# The rows of each figure. Those that differ only in `seed` are averaged.
include "measures";

def point($method; fields): {kind: "risk", method: $method, seed, value, se} + fields;
# Least squares is left out where it has about as many examples as features, as its mean blows up.
def curves(fields): risks[] | select(.method != "feature-ols" or (.examples - .task.features | fabs) > 3)
  | point(.method; {examples} + fields);
def swept: select(.setting | test("^(base|noise|depth|features)"));
def setting_name: .setting
  | {base: "base setting", tiny: "2 layers of width 8", finite: "finite training set", "activation-tanh": "trained on tanh",
     "mixture-3": "mixture of 3"}[.] // sub("-"; " = ");
def target_name: {bayes: "Bayes prediction", "x:lag=1": "previous input", "x:lag=2": "input before that",
  "features:lag=1": "previous features"}[.target] // .target;
def probe_name: "\(target_name) on \(.tokens) tokens";
def shown_probe: select(.tokens != "y" or .target == "features");

def risk: $main_rows | final | map(select(.method != "feature-ols" or .examples > .task.features)) | curves({});
def without_ols: map(select(.method != "feature-ols"));
# Without noise the Bayes risk falls to rounding, which would flatten every other curve.
def settings: $settings_rows | map(select(.setting | IN("tiny", "finite", "activation-tanh") | not)) | without_ols
  | curves({panel: setting_name}) | select(.value > 1e-4);
def breaks: ($settings_rows | map(select(.setting | IN("tiny", "finite", "activation-tanh"))) | without_ols
  | curves({panel: setting_name})),
  ($shifts_rows | without_ols | curves({panel: "tested on \(.shift)"}));
def pasting: $pasted_rows | risks[] | select(.method == "model" or .embedding == "alone")
  | point(if .method == "bayes" then "bayes" else
      {linear: "linear embedding", copy: "linear with copy", transformer: "one transformer layer",
       random: "that layer under random ones", alone: "that layer alone"}[.embedding] end; {examples});

def probe_curves: probes[] | shown_probe | point(.method; {layer, panel: probe_name});
def main_probes: $main_rows | final | probe_curves;
def settings_probes: $settings_rows | map(swept) | probes[] | select(.method == "model") | shown_probe
  | point(probe_name; {layer, panel: setting_name});
def dynamics: setting("dynamics") | probes[] | point(.method; {layer, panel: target_name});
def mixture: setting("mixture-3") | probes[] | (.target | capture("(?<what>index|network)=(?<k>.)")) as $part
  | select(.method == "model" or $part.k == "0")
  | point(if .method == "model" then "network \($part.k)" else "untrained" end;
          {layer, panel: (if $part.what == "index" then "features" else "ridge prediction" end + ", on prompts of network 0")});
def positions: $main_rows[] | select(.position > 0 and .metric == "relative_error") | shown_probe
  | {kind: "risk", seed, layer, examples: .position, panel: probe_name, "relative error": .value};

def trajectory: $main_rows | map(select(.step > 0 and .method == "model"))
  | (risks[] | select(.examples == $last) | point("risk at the last position"; {step})),
    (probes | map(shown_probe) | group_by(.seed, .step, .tokens, .target)[] | min_by(.value) | point(probe_name; {step}));

def decoder: $decoders_rows[] | select(.model.name == "by-steps" and (.quantity | startswith("distance")))
  | point(.quantity | sub("distance_to_"; "to ") | gsub("_"; " "); {steps: .model.steps});
def decoder_probes: $decoders_rows | probes[] | point("\(.tokens) tokens"; {layer});
