#!/usr/bin/env bash
# status.sh SWEEP PLAN: a row for each run, with its state. It starts nothing.
source "$(dirname "$0")/runs.sh"
plan=$2
trap 'rm -f "$plan"' EXIT

while IFS= read -r line; do
  read_run "$line"
  read_state
  echo "$dir|$state|$detail"
done <"$plan" | jq -cR 'split("|") | {run: .[0], state: .[1]}
  + if .[1] == "done" then {seconds: (.[2] | tonumber)} elif .[1] == "failed" then {error: (.[2:] | join("|"))} else {} end'
