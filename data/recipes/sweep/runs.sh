# shellcheck shell=bash disable=SC2034
# What the sweep's scripts know about a run. Its folder holds:
#   command      what was last started there
#   log          its standard error, over all attempts
#   outcome      "done SECONDS" or "failed REASON"; absent while it runs, or if it was stopped
#   rows.ndjson  its standard output, only after a success
set -euo pipefail
scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# fail CODE MESSAGE
fail() {
  echo "sweep${sweep:+ $sweep}: ${*:2}" >&2
  exit "$1"
}

# read_run LINE sets dir, values, needs, outputs and command from a line of a plan.
read_run() {
  local rest=$1 field
  for field in dir values needs outputs; do
    printf -v "$field" %s "${rest%%|*}"
    rest=${rest#*|}
  done
  command=$rest
}
dir='' values='' needs='' outputs='' command=''

# is_up_to_date FILE: the folder belongs to today's command, and no input is newer than its FILE.
is_up_to_date() {
  local started need
  [[ -f $dir/command && -f $dir/$1 ]] && IFS= read -r started <"$dir/command" && [[ $started == "$command" ]] || return 1
  for need in $needs; do [[ ! $need -nt $dir/$1 ]] || return 1; done
}

# Succeeds, and sets `need`, if an input is absent or was left by a run that did not succeed.
lacks_input() {
  for need in $needs; do
    [[ -e $need && (! -f ${need%/*}/.lock || -f ${need%/*}/rows.ndjson) ]] || return 0
  done
  return 1
}

# Sets state to done, failed, unfinished or waiting, and detail to the rest of the outcome.
read_state() {
  local output
  state=waiting detail=
  if is_up_to_date outcome; then
    read -r state detail <"$dir/outcome" || state=waiting
    [[ $state == 'done' ]] || return 0
    for output in $outputs; do [[ -e $output ]] || state=waiting; done
    ! lacks_input || state=waiting
  elif is_up_to_date command; then
    state=unfinished
  fi
}

is_done() {
  read_state
  [[ $state == 'done' ]]
}

# lock DESCRIPTOR WHAT: takes the lock on an open file. It lasts while any process has that open.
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

duration() {
  if (($1 >= 3600)); then
    echo "$(($1 / 3600)) h $(($1 % 3600 / 60)) min"
  elif (($1 >= 100)); then
    echo "$((($1 + 30) / 60)) min"
  else
    echo "$1 s"
  fi
}

# progress SWEEP FINISHED FAILED TOTAL SECONDS: the time left assumes that the pace so far holds.
progress() {
  local text="$1: $2 of $4 runs"
  (($3 == 0)) || text+=", $3 failed"
  (($2 == 0 || $2 >= $4)) || text+=", about $(duration $((($5 * ($4 - $2) + $2 - 1) / $2))) left"
  echo "$text"
}
