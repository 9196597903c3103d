# shellcheck shell=bash
# What the scripts that start runs share. Their first two arguments are the path of sweep-runs and the sweep's name.
set -euo pipefail
sweep_runs=$1 sweep=$2
shift 2

# ask STEP ARGUMENT..
ask() { "$sweep_runs" -- "$1" "$sweep" "${@:2}"; }

# fail CODE MESSAGE
fail() {
  echo "sweep $sweep: ${*:2}" >&2
  exit "$1"
}

# lock DESCRIPTOR WHAT: takes the lock on an open file. It lasts while any process has that file open.
lock() {
  local code=0
  flock --nonblock "$1" || code=$?
  if ((code == 1)); then
    echo "waiting for another process that is at work on $2" >&2
    flock "$1"
  elif ((code != 0)); then
    fail 3 "cannot lock $2; use a file system that supports flock"
  fi
}
