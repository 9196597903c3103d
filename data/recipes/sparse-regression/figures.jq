# The rows of each figure. Those that differ only in `seed` are averaged. Heads are
# numbered anew in every run, so their maps keep the runs apart. $layers is the main depth.
# Layers count from 1 in every figure, so a probe's layer 0 is the embedding.

def excess: select(.metric == "excess");
def point($method; fields): {kind: "risk", method: $method, value, se, seed: .model.seed} + fields;
def is_model($name; $heads; $layers): .model.name == $name and .model.heads == $heads and .model.layers == $layers;
def model_name: if .model.name == "plain" then "\(.model.heads) head\(if .model.heads > 1 then "s" else "" end)" else .model.name end;
def head_map(fields): excess | select(has("head")) | {kind, layer: (.layer + 1), head: (.head + 1), importance, run: .model.seed} + fields;

def heads: $risk_rows[] | excess
  | if .model
    then select(.model.name == "plain" and .model.layers == $layers) | point("model"; {heads: .model.heads})
    else select(.method | IN("zero", "soft") | not) | point(.method; {}) end;
def depth: $risk_rows[] | excess
  | if .model then select(.model.name == "plain" and (.model.heads | IN(1, 8))) | point(model_name; {layers: .model.layers})
    else select(.method | IN("ridge", "lasso", "bayes")) | point(.method; {}) end;
def variants: $risk_rows[] | excess
  | select(any(is_model("plain", "mlp", "softmax"; 8; $layers); .) or (.method | IN("ridge", "lasso", "soft")))
  | point({plain: "linear", mlp: "linear with MLP"}[.model.name // ""] // .model.name // .method; {});
def pruning: $risk_rows[] | excess | select(is_model("plain"; 1, 8; $layers), is_model("pruned", "fine-tuned"; 8; $layers))
  | point(model_name; {});

def importance: $importance_rows[] | select(.model.name == "plain" and .task.zeta == 0) | head_map({});
def importance_zeta: $importance_rows[] | select(.task.zeta > 0) | head_map({"ζ": .task.zeta});
def importance_variants: $importance_rows[] | select(.model.name != "plain") | head_map({panel: (.model.name | sub("mlp"; "with MLP"))});
def importance_encoder: $softmax_rows[] | select(.heads == 8) | head_map({});
def blocks: $blocks_rows[] | select(.layer == 0) | head_map({support: "\(.block) half"}) | del(.layer);
def coordinates: $coordinates_rows[] | {kind: "risk", head: (.head + 1), coordinate: (.coordinate + 1), coefficient: .value,
  run: .model.seed, support: (if .task.support then "first half" else "anywhere" end)};

def probed: select(.method == "model" or (.model.name == "plain" and .model.heads == 8))
  | point(if .method == "model" then model_name else .method end; {layer});
def layers: $layers_rows[] | select(.target == "y_clean" and .metric == "mse") | probed | .kind = "probe";
def rhat_x: $layers_rows[] | select(.target == "rhat-x" and .metric == "relative_error" and .model.name == "plain") | probed
  | .kind = "probe";

def descents: $descents_rows[] | point(.method; {layer, panel: model_name});
def shifted(fields): excess | point(if .model then model_name else .method end; fields);
def by_examples: $shifts_rows[] | select(.task.noise == 0.1) | shifted({examples});
def by_noise: ($shifts_rows | map(select(.task.noise != 0.1))[0].examples) as $trained
  | $shifts_rows[] | select(.examples == $trained) | shifted({noise: .task.noise});

def descended: select(.method == "model" or .model.heads == 8)
  | point(if .method == "model" then model_name else .method end; {steps, "ζ": .task.zeta, queries: .task.queries});
def p_probing: $p_probing_rows[] | select(.task.zeta == 0) | descended;
def p_probing_zeta: $p_probing_rows[] | select(.task.zeta > 0) | descended;

def algorithms: ($uncapped_rows | map(.setting)) as $uncapped
  | ($algorithms_rows[] | select(.method != "pre-gd" or (.setting | IN($uncapped[]) | not))), $uncapped_rows[]
  | excess | select(.rate | IN(null, "auto"))
  | point(.method; {panel: (.task | "\(.prior) prior, n = \(.examples), σ = \(.noise), ζ = \(.zeta)")});
def descent: $descent_rows[] | excess | point(.method; if .steps then {steps} else {} end);
def bounds: $theory_rows[] | select(.quantity == "risk_over_rate") | point(.claim | rtrimstr("-bound"); {d: .dim, examples});
