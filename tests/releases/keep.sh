#!/usr/bin/env bash
# keep.sh FOLDER, with a release's tools on PATH: keeps its flags, the rows of FOLDER/script.sh,
# and what its studies find at their smoke size. Run it once for each release, in that release's tree.
# release_test.sh and study_test.sh hold every later build against all the folders.
set -euo pipefail
source "$(dirname "$0")/describe.sh"
list_flags | gzip -9n >"$1/flags.ndjson.gz"
run_script "$1" | gzip -9n >"$1/rows.ndjson.gz"

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
for checks in data/recipes/*/checks.jq; do
  study=$(basename "${checks%/*}")
  mkdir "$work/$study"
  make -C "$work/$study" -f "$PWD/data/recipes/$study.mk" SIZE=smoke >&2
  jq -c '{study, claim, quantity, value, se, bound, expected, verdict, error} | del(.[] | nulls)' "$work/$study/checks.ndjson"
done | gzip -9n >"$1/studies.ndjson.gz"
