#!/usr/bin/env bash
# run.sh LINE [PROGRESS_FILE TOTAL]: does one run of a plan, unless it is done. A run that fails
# says so in its folder, and this still exits 0.
source "$(dirname "$0")/runs.sh"
read_run "$1"
progress_file=${2-} total=${3-}
printf -v began '%(%s)T' -1

# A checkpoint of another command, or of other inputs, must not be resumed.
prepare_folder() {
  rm -f "$dir"/{outcome,rows.ndjson}
  is_up_to_date command && return
  find "$dir" -mindepth 1 ! -path "$dir/.lock" -delete
  printf '%s\n' "$command" >"$dir/command"
}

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

# Prints why the run that exited with CODE is no success; nothing if it is one.
fault() {
  local output lines said
  if (($1 != 0)); then
    lines=$(tail -c +$((log_bytes + 1)) "$dir/log" | tail -n 20)
    # The tools after the one that failed only complain of their input. Python gives the cause
    # after the traceback, and a broken pipe is only the consequence of a reader's end.
    said=$(grep -a -m 1 -v -e 'warning:' -e '^$' -E -e '^(Traceback |  |Exception ignored |BrokenPipeError)' <<<"$lines") || true
    if [[ -z $said && ($1 == 141 || $lines == *BrokenPipeError*) && $command != *until_enough* ]]; then
      said='a command wrote to a reader that had left; if it is an endless generator, put until_enough before it'
    fi
    echo "exit $1${said:+: ${said:0:300}}"
    return
  fi
  jq -nr -L "$scripts" 'include "rows"; fault' "$dir/stdout" 2>/dev/null || echo "its output is not NDJSON rows"
  for output in $outputs; do
    [[ -e $output || $output == "$dir/rows.ndjson" ]] || echo "it did not write ${output#"$dir"/}"
  done
}

report() {
  local sweep=${dir%/*} now first finished failed
  mkdir -p "${progress_file%/*}"
  exec 8>>"$progress_file"
  flock 8
  echo "$began $1" >&8
  printf -v now '%(%s)T' -1
  read -r first finished failed < <(awk 'NR == 1 || $1 < first { first = $1 } $2 == "failed" { ++failed }
    END { print first, NR, failed + 0 }' "$progress_file")
  # Make could not count a run whose input changed only during this sweep.
  ((total >= finished)) || total=$finished
  echo "$(progress "${sweep##*/}" "$finished" "$failed" "$total" $((now - first + 1))) (${dir##*/} $1)" >&2
  # One cause often fails every run, and a long sweep is better stopped than waited for.
  [[ $1 != failed || $failed != 1 ]] || echo "${sweep##*/}: the first failure: $detail" >&2
}

attempt() {
  local code=0 reason
  prepare_folder
  : >>"$dir/log"
  if lacks_input; then
    echo "failed it needs $need, which was not made" >"$dir/outcome"
    return
  fi
  log_bytes=$(stat -c %s "$dir/log")
  SECONDS=0
  # Bash runs a trap only between commands. So this shell can answer a signal at once, and the inner
  # one stays until its pipeline has ended.
  bash -euo pipefail -c "trap 'exit 143' TERM; $command" </dev/null >"$dir/stdout" 2>>"$dir/log" &
  wait $! 2>>"$dir/log" || code=$?
  reason=$(fault "$code")
  if [[ $reason ]]; then
    echo "failed ${reason%%$'\n'*}" >"$dir/outcome"
    return
  fi
  mv "$dir/stdout" "$dir/rows.ndjson"
  echo "done $SECONDS" >"$dir/outcome"
  # Make takes the outputs to be made from the outcome.
  # shellcheck disable=SC2086
  touch -r "$dir/outcome" $outputs
  rm -f "$dir"/checkpoint*
  [[ -s $dir/log ]] || rm "$dir/log"
}

type -P jq >/dev/null || fail 2 "jq is not installed"
mkdir -p "$dir"
exec 9>>"$dir/.lock"
lock 9 "$dir"
if ! is_done; then
  trap 'stop INT' INT
  trap 'stop TERM' TERM
  trap 'stop HUP' HUP
  attempt
  read_state
fi
[[ -z $progress_file ]] || report "$state"
