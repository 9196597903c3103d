#!/usr/bin/env bash
# What was written against a release keeps working: its flags, their defaults, and the rows of a script.
source "$(dirname "$0")/common.sh"
source "$root/tests/releases/describe.sh"

# departures KEPT NOW
departures() {
  jq -rs -L "$releases" --slurpfile kept "$1" 'include "compare"; row_departures($kept; "script"; 1e-4)' "$2"
}

list_flags | sort >flags
for release in "$releases"/*/; do
  zcat "$release/flags.ndjson.gz" | sort | comm -23 - flags >lost
  [[ ! -s lost ]] || fail "these flags or defaults are gone: $(<lost)"
  zcat "$release/rows.ndjson.gz" >kept
  run_script "$release" >now
  departures kept now >changed
  [[ ! -s changed ]] || fail "$(head -n 40 changed)"
done

# The comparison allows what it should, and nothing else.
echo '{"script": "s", "value": 1, "se": 0.1, "model": {"name": "a"}}' >kept
for allowed in '.more = 1' '.value = 1.00001' '.se = 0.2'; do
  [[ -z $(departures kept <(jq -c "$allowed" kept)) ]] || fail "$allowed is taken for a break"
done
for broken in '.value = 1.001' 'del(.value)' '.se = null' '.model.name = "b"' '., .' '.script = "t"'; do
  [[ $(departures kept <(jq -c "$broken" kept)) ]] || fail "$broken is not noticed"
done
