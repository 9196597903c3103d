# Turning the results of several runs into `check` rows.

# The rows of one claim: its name, what was published, the number that stands for it, its figures,
# and a command that shows it.
def claim($name; $published; $statement; $figure; $command; rows):
  rows | {kind: "check", study: $study, claim: $name} + .
  + {statement: $statement, published: $published, command: $command, size: $size}
  + if $figure then {figure: $figure} else {} end;
def named($quantity): {quantity: $quantity} + .;

def mean: add / length;

# The mean of an array of independent runs' values, with its standard error.
def over_runs:
  if length == 0 or any(. == null) then {error: "a run has no value", runs: length}
  else mean as $mean
    | {value: $mean, runs: length,
       se: (if length > 1 then (map(pow(. - $mean; 2)) | add) / (length - 1) / length | sqrt else null end)}
  end;

# Student's t for 95% on one side. A value over thousands of prompts has no `runs`.
def margin: .se * (if .runs then [6.314, 2.920, 2.353, 2.132, 2.015][.runs - 2] // 2 else 1.645 end);

# For numbers without sampling error.
def exactly(test): .verdict = if test then "holds" else "violated" end;

def at_most($bound):
  .bound = $bound | .verdict =
    if .value == null or .se == null then "inconclusive"
    elif .value + margin <= $bound then "holds"
    elif .value - margin > $bound then "violated"
    else "inconclusive" end;

def at_least($bound):
  (if .value then .value *= -1 else . end | at_most(-$bound).verdict) as $verdict
  | .bound = $bound | .verdict = $verdict;

# f of each seed's rows, over the seeds. Rows without a seed, such as baselines, go to every one.
def by_seed(f): . as $rows
  | [$rows[].model.seed | values] | unique
  | map(. as $seed | $rows | map(select((.model.seed // $seed) == $seed)) | f) | over_runs;

# The same by the sweep's tag, for runs that each score their own baselines.
def by_run(f): group_by(.seed) | map(f) | over_runs;

def ratio($upper; $lower): if $upper != null and $lower != null and $lower != 0 then $upper / $lower else null end;

# The value of the one row that passes the test.
def the(test): map(select(test)) | if length == 1 then .[0].value else error("\(length) rows where one was expected") end;

# A line for a row that is more than 4 combined standard errors from its twin in a kept run.
def departure_from($kept): . as $row
  | $kept[] | select(.claim == $row.claim and .quantity == $row.quantity and .se and $row.se)
  | select((.value - $row.value | fabs) > 4 * hypot(.se; $row.se))
  | "differs from the kept run: \(.claim), \(.quantity): \($row.value) against \(.value)";
