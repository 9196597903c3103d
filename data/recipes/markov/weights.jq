# The entries of P and Q, as rows, of models with one layer and one head.

def risk_of_start: map(select(.metric == "mse"))[0].value;
# Of the rows of several starts, the entries of the one with the least held-out risk.
def best_start: group_by(.seed) | min_by(risk_of_start) | map(select(.kind == "weight"));

def squares: map(.value * .value) | add;

# The rest take the entries of one model.

# The share of its squared weights in b, the last row of P, and A, the first d columns of Q.
def share_in_factors: (map(.row) | max) as $d
  | (map(select(if .weight == "P" then .row == $d else .column < $d end)) | squares) / squares;

# The share of X = phi(b, A), squared, outside the products x_i y that linear regression uses.
def share_outside_regression: (map(.row) | max) as $d
  | map(select(.weight == "P" and .row == $d).value) as $b
  | [map(select(.weight == "Q" and .column < $d)) | group_by(.column)[] | sort_by(.row) | map(.value) as $a
     | range($d + 1) as $k | range($k + 1) as $i
     | {value: ($b[$i] * $a[$k] + if $i < $k then $b[$k] * $a[$i] else 0 end), inside: ($i < $d and $k == $d)}]
  | (map(select(.inside | not)) | squares) / squares;

# The same function, with P divided and Q multiplied so that the largest entry of P is 1.
def rescaled: (map(select(.weight == "P").value) | max_by(fabs)) as $k
  | map(.value *= if .weight == "P" then 1 / $k else $k end);
