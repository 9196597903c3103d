#!/usr/bin/env bash
# keep.sh FOLDER, with a release's tools on PATH: keeps its flags, and the rows of FOLDER/script.sh.
# Run it once for each release. release_test.sh holds every later build against all the folders.
set -euo pipefail
source "$(dirname "$0")/describe.sh"
list_flags | gzip -9n >"$1/flags.ndjson.gz"
run_script "$1" | gzip -9n >"$1/rows.ndjson.gz"
