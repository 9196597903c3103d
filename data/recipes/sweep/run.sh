#!/usr/bin/env bash
# run.sh SWEEP_RUNS SWEEP LINE [PROGRESS_FILE TOTAL]: does one run of a plan, unless it is done. A run that
# fails says so in its folder, and this still exits 0.
source "$(dirname "$0")/common.sh"
line=$1 dir=${1%%|*} progress_file=${2-} total=${3-}
printf -v began '%(%s)T' -1

# Make passes a signal to this script alone, so it is handed on to the whole pipeline.
stop_descendants() {
  local file stat parent pid family=" $1 " before=
  local -A parent_of
  for file in /proc/[0-9]*/stat; do
    { read -r stat <"$file"; } 2>/dev/null || continue
    read -r _ parent _ <<<"${stat##*) }"
    parent_of[${stat%% *}]=$parent
  done
  until [[ $family == "$before" ]]; do
    before=$family
    for pid in "${!parent_of[@]}"; do
      [[ $family == *" $pid "* || $family != *" ${parent_of[$pid]} "* ]] || family+="$pid "
    done
  done
  # shellcheck disable=SC2086
  kill -TERM $family 2>/dev/null || true
}

# Slurm kills what is left when a job's script ends, so train gets time to save its checkpoint
# first. The lock is free once every process of the run has gone.
stop() {
  trap '' INT TERM HUP
  [[ -z ${!-} ]] || stop_descendants $!
  exec 9>&-
  flock --wait 25 "$dir/.lock" true || true
  trap - "$1"
  kill -s "$1" $$
}

# until_enough COMMAND.., for RUN: a generator's exit code counts only if its reader came to the end
# of its output. Otherwise cat dies of SIGPIPE, and the reader cannot have seen how it ended.
# shellcheck disable=SC2317
until_enough() (
  set +e
  "$@" | cat
  codes=("${PIPESTATUS[@]}")
  ((codes[1] == 141)) || exit $((codes[1] != 0 ? codes[1] : codes[0]))
)
export -f until_enough

# Names the visible GPU that has the fewest of this user's runs. A run holds a locked file, its seat, while it lasts.
choose_gpu() {
  local seats=${TMPDIR:-/tmp}/iclab-gpus-$EUID visible=${CUDA_VISIBLE_DEVICES-} gpus row gpu
  [[ -v CUDA_VISIBLE_DEVICES ]] || visible=$(nvidia-smi --query-gpu=index --format=csv,noheader 2>/dev/null | paste -sd ,) || return 0
  IFS=, read -r -a gpus <<<"$visible"
  ((${#gpus[@]} > 1)) || return 0
  mkdir -p "$seats"
  for ((row = 0; ; ++row)); do
    for gpu in "${!gpus[@]}"; do
      exec 8>>"$seats/${gpus[gpu]//\//-}-$row"
      flock --nonblock 8 && ICLAB_DEVICE=cuda:$gpu && return
      (($? == 1)) || fail 3 "cannot lock a file in $seats; set TMPDIR to a folder that supports flock"
    done
  done
}

attempt() {
  local code=0 log_bytes
  log_bytes=$(stat -c %s "$dir/log")
  [[ ${ICLAB_DEVICE-} != cuda ]] || choose_gpu
  SECONDS=0
  # Bash runs a trap only between commands. So this shell can answer a signal at once, and the inner
  # one stays until its pipeline has ended.
  bash -euo pipefail -c "trap 'exit 143' TERM; $command" </dev/null >"$dir/stdout" 2>>"$dir/log" &
  wait $! 2>>"$dir/log" || code=$?
  ask end "$line" $code $SECONDS "$log_bytes"
}

type -P jq >/dev/null || fail 2 "jq is not installed"
mkdir -p "$dir"
exec 9>>"$dir/.lock"
lock 9 "$dir"
trap 'stop INT' INT
trap 'stop TERM' TERM
trap 'stop HUP' HUP
command=$(ask begin "$line")
[[ -z $command ]] || attempt
[[ -z $progress_file ]] || ask report "$line" "$progress_file" "$total" "$began" >&2
