# Drafts of `check` rows. A draft says what was measured and which test it is to pass. Its mean over runs, its standard
# error and its verdict are left to `bound-check verdicts`.

# The rows of one claim: its name, what was published, the number that stands for it, its figures,
# and a command that shows it. STUDY/paper.json has its source and its headline.
def claim($name; $published; $statement; $figure; $command; rows):
  rows | {kind: "check", study: $study, claim: $name} + .
  + {statement: $statement, published: $published, command: $command, size: $size}
  + if $figure then {figure: $figure} else {} end;
def named($quantity): {quantity: $quantity} + .;

# For a statistic within one run.
def mean: add / length;
def ratio($upper; $lower): if $upper != null and $lower != null and $lower != 0 then $upper / $lower else null end;
# The value of the one row that passes the test.
def the(test):
  map(select(test)) | if length == 1 then .[0].value // error("a row has no value") else error("\(length) rows where one was expected") end;

# The same with its error over the test prompts, and the ratio and difference of two such. These two take the errors to be
# independent, which overstates that of the result where both err alike on the same prompts.
def scored: {value, se: (.se // 0)};
def the_score(test): the(test) as $value | first(.[] | select(test)) | scored;
def score_ratio($upper; $lower): ratio($upper.value; $lower.value) as $value
  | {$value, se: (if $value then hypot($upper.se; $value * $lower.se) / ($lower.value | fabs) else 0 end)};
def score_difference($a; $b): {value: ($a.value - $b.value), se: hypot($a.se; $b.se)};

# Estimates: from an array of independent values, or from two independent estimates.
# All runs are scored on the same prompts, so the error of a score does not shrink with more runs.
def over_runs:
  if any(type == "object") then {samples: map(.value), shared_se: (map(.se * .se) | mean | sqrt)} else {samples: .} end;
def over_prompts: {samples: ., over: "prompts"};
def ratio_of($upper; $lower): {ratio_of: [$upper, $lower | {value, se, runs, samples, shared_se}]};
def difference_of($a; $b): {difference_of: [$a, $b | {value, se, runs, samples, shared_se}]};

# f of each seed's rows, over the seeds. Rows without a seed, such as baselines, go to every one.
def by_seed(f): . as $rows
  | [$rows[].model.seed | values] | unique
  | map(. as $seed | $rows | map(select((.model.seed // $seed) == $seed)) | f) | over_runs;

# The same by the sweep's tag, for runs that each score their own baselines.
def by_run(f): group_by(.seed) | map(f) | over_runs;

# Tests of an estimate. docs/bound-check.md says what each asks.
def at_most($bound): .test = ["at_most", $bound];
def at_least($bound): .test = ["at_least", $bound];
def between($low; $high): .test = ["between", $low, $high];
def meets($low; $high): .test = ["meets", $low, $high];
def matches($expected; $allowance): .test = ["matches", $expected, $allowance];
def agrees_with($expected): .test = ["agrees_with", $expected];

# Tests that take the value to be exact.
def exactly_at_most($bound): .test = ["exactly_at_most", $bound];
def exactly_at_least($bound): .test = ["exactly_at_least", $bound];
def near($expected; $tolerance): .test = ["near", $expected, $tolerance];

# Unless that other draft holds, these fields replace the row's. A null removes one.
def given($draft; $otherwise): .given = $draft | .otherwise = $otherwise;
