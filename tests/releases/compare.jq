# Holds today's rows against a release's. Fields may have been added, and numbers rounded otherwise.
# A standard error may have been corrected, so it need only be there.

def is_error_bar: test("(^|_)se$");
# These follow the last bit of every weight.
def is_digest: IN("checksum", "from", "hash", "prompts_hash", "first_prompt");

# A line for each place at which the input does not keep what $kept has.
def departures($kept; $place; $tolerance):
  . as $now
  | if type != ($kept | type) then "\($place): \(tojson), and the release has \($kept | tojson)"
    elif type == "object" then
      ($kept | keys_unsorted[]) as $key | .[$key]
      | if ($key | is_error_bar or is_digest) and type == ($kept[$key] | type) then empty
        else departures($kept[$key]; "\($place).\($key)"; $tolerance) end
    elif type == "array" and length != ($kept | length) then "\($place): \(length) entries, and the release has \($kept | length)"
    elif type == "array" then range(length) as $i | $now[$i] | departures($kept[$i]; "\($place)[\($i)]"; $tolerance)
    elif type == "number" and (. - $kept | fabs) <= $tolerance * ([1, ($kept | fabs)] | max) then empty
    elif . == $kept then empty
    else "\($place): \(tojson), and the release has \($kept | tojson)" end;

# Rows are grouped by the field that names their source, and each group must have kept its rows in order.
def row_departures($kept; $source; $tolerance):
  def by_source: group_by(.[$source]) | map({key: .[0][$source], value: .}) | from_entries;
  by_source | departures($kept | by_source; ""; $tolerance);

# A study may have gained rows, and a verdict may have been corrected where the row says why: it is withheld for a `reason`,
# its test has `changed`, or it is gone from a row that tests no statement of the paper's. Values and thresholds may not change.
def study_departures($kept; $tolerance):
  def key: [.study, .claim, .quantity] | tojson;
  def explains_verdict: (.verdict == "not tested" and has("reason")) or has("changed") or (.source == "ours" and .verdict == null);
  INDEX($kept[]; key) as $released
  | map($released[key] as $was | select($was) | if explains_verdict then .verdict = $was.verdict else . end)
  | row_departures($kept; "study"; $tolerance);
