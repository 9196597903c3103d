#!/usr/bin/env bash
# task.sh SCRIPTS ARRAY_FOLDER SWEEP_RUNS SWEEP: one task of a job array, which does its runs in turn. Slurm
# runs a copy of this file, so it is told where the other scripts are.
set -euo pipefail
scripts=$1 array=$2
# Slurm may signal this script alone, and kills whatever outlives it.
trap 'kill -TERM $! 2>/dev/null || true; wait; exit 143' TERM

runs=$array/$SLURM_ARRAY_TASK_ID.runs wanted=$array/../wanted searched=
mapfile -t lines <"$runs"
for line in "${lines[@]}"; do
  # The grid may have changed since this task was queued. Its plan is long, so it is searched again only then.
  version=$(stat -c '%i %y' "$wanted")
  [[ $version == "$searched" ]] || still_wanted=$(grep -xF -f "$runs" "$wanted" || true)
  searched=$version
  grep -qxF -e "$line" <<<"$still_wanted" || continue
  echo "${line%%|*}"
  "$scripts/run.sh" "$3" "$4" "$line" &
  wait $! || echo "${line%%|*} was stopped"
done
