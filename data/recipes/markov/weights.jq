# The P and Q of a model with one layer and one head, as rows.

def entries: . as $model | ("P", "Q") as $matrix | .["blocks.0.attn.\($matrix)"][0]
  | range(length) as $row | range(length) as $column
  | {kind: "weight", name: $model.name, $matrix, $row, $column, value: .[$row][$column]} + $model.tags;

def squares: map(.value * .value) | add;

# These two take the entries of one model.

# The share of its squared weights in b, the last row of P, and A, the first d columns of Q.
def share_in_factors: (map(.row) | max) as $d
  | (map(select(if .matrix == "P" then .row == $d else .column < $d end)) | squares) / squares;

# The share of X = phi(b, A), squared, outside the products x_i y that linear regression uses.
def share_outside_regression: (map(.row) | max) as $d
  | map(select(.matrix == "P" and .row == $d).value) as $b
  | [map(select(.matrix == "Q" and .column < $d)) | group_by(.column)[] | sort_by(.row) | map(.value) as $a
     | range($d + 1) as $k | range($k + 1) as $i
     | {value: ($b[$i] * $a[$k] + if $i < $k then $b[$k] * $a[$i] else 0 end), inside: ($i < $d and $k == $d)}]
  | (map(select(.inside | not)) | squares) / squares;
