# What the verdicts and the figures both take from the rows.
def risks: map(select(.kind == "risk" and (.metric | IN("mse", "accuracy"))));
def per_dim: .value /= .task.dim | .se /= .task.dim;
def method_name: if .signs then "\(.method) on signs" else .method end;
def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

# The exact excess risk / d of a row of the baselines' curves; null where it is infinite.
def exact: .examples as $k | .task.dim as $d | (.task.noise * .task.noise) as $variance
  | if $k == 0 then 1
    elif .method == "averaging" then ($d + 1 + $variance) / $k
    elif $variance == 0 then [0, 1 - $k / $d] | max
    elif $k < $d - 1 then 1 - $k / $d + $variance * $k / ($d - $k - 1) / $d
    elif $k > $d + 1 then $variance / ($k - $d - 1)
    else null end;
def curve($method; $noise): $curves_rows | map(select(.metric == "excess" and .method == $method and .task.noise == $noise) | per_dim);

# Each [step, least, largest] batch loss of the three runs that Ahn et al. saved.
def published_losses: [$ahn_steps, [4.5, 0.185, 0.0054, 0.0011], [5.5, 0.205, 0.0093, 0.0028]] | transpose[];
