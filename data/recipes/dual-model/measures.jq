# The models' rows, with each risk as a share of that of predicting 0 on the same prompts.
def relative: map(select(.kind == "risk" and .metric == "mse")) | group_by(.family, .map, .seed)
  | map(first(.[] | select(.method == "zero").value) as $zero
        | .[] | select(.method == "model") | .value /= $zero | del(.se));
def final: relative | map(select(.step == .model.steps));
def is_combined: .variant | contains("+");
