# What the verdicts and the figures both take from the rows.
def final: (map(.step | values) | max) as $step | map(select((.step // $step) == $step));
def risks: map(select(.kind == "risk" and .metric == "mse"));
def probes: map(select(.kind == "probe" and .metric == "relative_error" and .position == null));
def setting($name): $settings_rows | map(select(.setting == $name));
