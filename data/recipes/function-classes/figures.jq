# The rows of each figure. Those that differ only in `seed` are averaged.
include "measures";

def point($method; fields): {kind: "risk", method: $method, seed, value, se} + fields;

def curves:
  (["ols", 0, "least squares"], ["averaging", 0, "averaging"],
   ["ols", 1, "least squares with noise, without its peak at d"]) as [$method, $noise, $name]
  | curve($method; $noise)[] | select($noise == 0 or (.examples - .task.dim | fabs) > 2)
  | select($method == "ols" or 2 * .examples > .task.dim)
  | point("measured"; {examples, panel: $name}), point("exact"; {examples, panel: $name, value: exact, se: null});
def linear: $linear_rows | risks[] | per_dim | select(.value < 1.5 and (.examples > 0 or (.method | IN("model", "ols"))))
  | point(.method; {examples});
# Relative to the mean square of the labels. With noise, least squares leaves the figure near k = d.
def shifts: $shifts_rows | risks | group_by(.shift, .seed, .examples)[] | map(select(.method == "zero"))[0].value as $size
  | .[] | select(.method != "zero" and .value < 2 * $size)
  | point(.method; {examples, panel: (.shift | gsub("[-_]"; " ")), value: (.value / $size), se: null});
def classes: $classes_rows + $baselines_rows | risks | group_by(.class)[] | (map(select(.examples == 0).value) | min) as $start
  | .[] | (if .metric == "mse" then .value /= $start | .se /= $start else . end)
  | select(.value < 1.6 and (.examples > 0 or .method == "model"))
  | point(method_name; {examples, panel: "\(.class) (\(.metric))"});
def pools: $pools_rows | risks[] | per_dim
  | if .pool == 0 then point("trained on fresh functions"; {})
    else point(if .task.pool == 0 then "on fresh functions" else "on its pool" end; {pool}) end;
def ahn: ($ahn_rows[] | select(.kind == "train" and (.step < 50 or .step % 50 == 0)) | point("run \(.seed)"; {step, value: .loss})),
  (published_losses as [$step, $low, $high] | {value: (($low + $high) / 2), se: (($high - $low) / 2)} | point("published range"; {$step}));
