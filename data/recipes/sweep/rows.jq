# The rows of a sweep: judging a run's output, tagging it, and choosing what to average.

# Why the output of a run on `inputs` is no success; nothing if it is one.
def fault: [inputs]
  | if length == 0 then "it wrote no rows"
    elif any(type != "object") then "its output is not NDJSON rows"
    elif any(.kind | IN("prompts", "model")) then "it wrote prompts or a model, not rows"
    else first(.[] | if has("error") then "a row has an error: \(.error)"
      elif has("value") and (.value | . == null or (type == "number" and (isnan or fabs > 1e308))) then "a value is not finite"
      else empty end) end;

# `inputs` has each run's values as a string, and then its rows.
def runs: foreach (inputs, "") as $item ({};
    if $item | type == "string" then {values: $item, rows: [], finished: (if .values then {values, rows} else null end)}
    else .finished = null | .rows[.rows | length] = $item end;
    .finished // empty);

def typed: if test("^-?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$") and (test("^-?(0[0-9]|[0-9]{16})") | not)
  then tonumber else . end;
def point($axes): split(" ") as $values | [range($axes | length) | {($axes[.]): ($values[.] | typed)}] | add;

def value_field: {train: "loss", prediction: "prediction"}[.kind | tostring] // "value";
def has_value: .[value_field] | type == "number";
# cat-records would take an array in another program's row for a tensor.
def averageable: select(has_value) | del(.[] | arrays);
def column($name): getpath($name | split("."))? // null;

# The columns in which these rows differ, with nested ones as "model.name".
def varying: . as $rows | select(length > 1) | (add | keys_unsorted[]) as $key
  | $rows | map(.[$key]) | select(.[0] as $first | any(. != $first))
  | if any(type == "object") then "\($key).\(map(objects // {}) | varying)" else $key end;

# cat-records never averages across these. $settings are the rows of eval-risk --list-settings.
def identity($settings): (.tuned == true) as $tuned | (.tuned_settings | strings |= split(",")) as $named
  | [.kind, .method, .metric, .claim, .quantity, .intervention, .target,
     .[$settings[] | select(.tunable and $tuned and ($named == null or (.setting | IN($named[]))) | not).setting]];
def is_measured($rows): IN(($rows | map(value_field) | unique[]), "se", "count", "verdict", "seed", "model.seed", "task.seed");
def is_coordinate: IN("step", "examples", "layer", "head", "hook", "position", "model.name");

# The fewest of the columns that tell a run's rows apart as well as all of them do. The others may
# be measurements, which differ between seeds; fractions are the first suspects.
def needed($columns; $settings): . as $rows
  | map({identity: identity($settings), row: .}) as $identified
  | def distinct($names): $identified | map([.identity, (.row | column($names[]))]) | unique | length;
    def has_fractions: . as $name | any($rows[] | column($name) | numbers; . != floor);
    distinct($columns) as $all
  | reduce ($columns | reverse | sort_by(is_coordinate, (has_fractions | not)))[] as $name ($columns;
      if distinct(. - [$name]) == $all then . - [$name] else . end);

def is_summary_field: IN("kind", "value", "se", "min", "max", "count", "failed", "error", "log", "sweep");

# One pass over the runs. An axis is `displaced` into the object `sweep` if its tag would overwrite
# something; `keys` are the columns to group by.
def survey($axis_names; $settings): ($axis_names | split(" ")) as $axes
  | reduce runs as $run ({displaced: ($axes | map(select(is_summary_field))), shapes: {}, valued: 0, valueless: 0};
      ($run.values | point($axes)) as $point
      | ($run.rows | map(averageable)) as $rows
      | [$rows | varying | select(is_measured($rows) | not)] as $columns
      | "\($columns) \($rows | length)" as $shape
      | .shapes[$shape] //= ($rows | needed($columns; $settings))
      | .valued += ($rows | length) | .valueless += ($run.rows | length) - ($rows | length)
      | .displaced += [($axes - .displaced)[] as $axis | select(any($run.rows[]; has($axis) and .[$axis] != $point[$axis])) | $axis])
  | .displaced as $displaced
  | ($axes - ["seed"] | map(if IN($displaced[]) then "sweep.\(.)" else . end)) as $cell
  | {axes: $axes, displaced, valueless, cell: $cell,
     keys: (if .valued == 0 then [] else ["kind"] + $cell + [.shapes[][]] | unique end)};

def notes($survey): $survey
  | (.displaced[] | "`\(.)` is a field of the rows themselves, so the axis is tagged as sweep.\(.)"),
    (select(.valueless > 0) | "\(.valueless) rows have no numeric `value` and are left out of the summary");

def tags($survey): point($survey.axes)
  | reduce $survey.displaced[] as $axis (.; . as $point | del(.[$axis]) | .sweep[$axis] = $point[$axis]);

# Every record has a kind, which rows from other programs may lack.
def tagged_rows($survey): foreach inputs as $item (null;
    if $item | type == "string" then $item | tags($survey) else . end;
    . as $tags | $item | objects | {kind: "result"} + . + $tags);

# From lines of DIR|VALUES|REASON.
def failures($survey): inputs | split("|")
  | {kind: "failure"} + (.[1] | tags($survey)) + {error: (.[2:] | join("|")), log: "\(.[0])/log"};

# The means on `inputs`, each with the number of runs that its cell lacks, and then those runs.
def summary($survey; $failures):
  def cell: [column($survey.cell[])] | tojson;
  (reduce ($failures[] | cell) as $cell ({}; .[$cell] += 1)) as $lacking
  | (inputs | if $failures == [] then . else .failed = ($lacking[cell] // 0) end), $failures[];
