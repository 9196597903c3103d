#!/usr/bin/env bash
# gather.sh SWEEP PLAN AXES ALLOW_FAILED: writes SWEEP.ndjson and SWEEP.summary.ndjson, and exits 3
# if a run is missing from them.
source "$(dirname "$0")/runs.sh"
sweep=$1 plan=$2 axes=$3 allow_failed=$4
readonly most_named=10
work=$(mktemp -d "$plan.XXXXXX")
trap 'rm -rf "$work" "$plan" "${plan%/*}/progress-${plan##*/plan-}"' EXIT
exec 9>>"${plan%/*}/gather.lock"
lock 9 "$sweep.ndjson"
# Tasks that are still queued in Slurm must not undo these runs with older commands.
wanted=${plan%/*}/wanted
[[ ! -f $wanted ]] || { cp "$plan" "$work/wanted" && mv "$work/wanted" "$wanted"; }

sweep_jq() { jq -nc -L "$scripts" --arg axes "$axes" "include \"rows\"; $1" "${@:2}"; }

# Each good run as a line of its values and then its rows, and each other run as DIR|VALUES|REASON.
dirs=()
while IFS= read -r line; do
  read_run "$line"
  dirs+=("$dir")
  read_state
  case $state in
    done) IFS= read -rd '' rows <"$dir/rows.ndjson" || printf '"%s"\n%s\n' "$values" "$rows" ;;
    failed) echo "$dir|$values|$detail" >&3 ;;
    unfinished) echo "$dir|$values|it was stopped before its end" >&3 ;;
    waiting) echo "$dir|$values|it has not been run" >&3 ;;
  esac
done <"$plan" >"$work/runs" 3>"$work/faults"

eval-risk --list-settings >"$work/settings"
sweep_jq 'survey($axes; $settings)' --slurpfile settings "$work/settings" "$work/runs" >"$work/survey"
with_survey() { sweep_jq "$1" --slurpfile survey "$work/survey" "${@:2}"; }
with_survey 'notes($survey[0])' -r | sed "s/^/sweep $sweep: /" >&2
with_survey 'tagged_rows($survey[0])' "$work/runs" >"$work/rows"
with_survey 'failures($survey[0])' -R "$work/faults" >"$work/failures"

: >"$work/means"
keys=$(with_survey '$survey[0].keys | join(",")' -r)
if [[ $keys ]]; then
  sweep_jq 'inputs | averageable' "$work/rows" | cat-records --group-by "$keys" >"$work/means"
fi
with_survey 'summary($survey[0]; $failures)' --slurpfile failures "$work/failures" "$work/means" >"$work/summary"

# RUNS may be on another file system, where mv would not be one step.
publish() { mv "$work/$1" ".$2.new" && mv ".$2.new" "$2"; }
rm -f ".$sweep.layout"
publish rows "$sweep.ndjson"
publish summary "$sweep.summary.ndjson"
touch -r "$sweep.ndjson" "$sweep.summary.ndjson"
echo "$axes ${dirs[*]}" >".$sweep.layout"

faults=$(wc -l <"$work/faults")
if ((faults == 0)); then
  echo "$sweep: ${#dirs[@]} runs in $sweep.ndjson, and their means in $sweep.summary.ndjson" >&2
  exit
fi
head -n $most_named "$work/faults" | sed -E 's/\|[^|]*\|/: /' >&2
message="$faults of ${#dirs[@]} runs failed or did not finish; $sweep.summary.ndjson names them, and a rerun tries them again"
[[ $allow_failed == yes ]] || fail 3 "$message"
echo "sweep $sweep: warning: $message" >&2
