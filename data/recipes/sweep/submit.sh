#!/usr/bin/env bash
# submit.sh SWEEP_RUNS SWEEP PLAN RUNS_PER_TASK PARTITION ACCOUNT TIME_LIMIT [SBATCH FLAG..]: sends the runs
# that are neither done nor queued to Slurm as job arrays, and waits until none is queued.
# Each array has a folder beside the plan, with the list of runs and the log of each task.
source "$(dirname "$0")/common.sh"
scripts=$(cd "$(dirname "$0")" && pwd)
plan=$1 runs_per_task=$2
flags=(${3:+"--partition=$3"} ${4:+"--account=$4"} ${5:+"--time=$5"} "${@:6}")
shared=${plan%/*}
trap 'rm -f "$plan" "$plan.missing"' EXIT
[[ $runs_per_task =~ ^([1-9][0-9]{0,8})?$ ]] || fail 2 "RUNS_PER_TASK is a positive integer, not $runs_per_task"

# Sites often allow a user about a thousand jobs, and ask that each be worth scheduling.
readonly most_tasks=500 task_seconds=120 longest_pause=30
# The name stands for the folder, so the queue itself records what has been submitted.
job_name=$sweep-$(cd "$shared" && pwd -P | cksum | cut -d ' ' -f 1)
# squeue would take these as filters, and miss our tasks.
unset "${!SQUEUE_@}"

# Prints the clusters that sbatch will take from the flags, or else from the environment; nothing for the local one.
chosen_clusters() {
  local flag clusters=${SLURM_CLUSTERS:-${SBATCH_CLUSTERS-}} is_next=
  for flag in "${flags[@]}"; do
    if [[ $is_next ]]; then
      clusters=$flag is_next=
    elif [[ $flag =~ ^(--clusters?(=|$)|-[HOQsvW]*M)(.*) ]]; then
      clusters=${BASH_REMATCH[3]}
      [[ $clusters || $flag == *= ]] || is_next=yes
    fi
  done
  echo "$clusters"
}
clusters=$(chosen_clusters)
on_clusters=(${clusters:+"--clusters=$clusters"})

# Prints the file that lists the runs of each task that may still run.
queued_lists() {
  squeue "${on_clusters[@]}" --all --noheader --array --states=all --user="$EUID" --name="$job_name" --format='%T %K %k' |
    awk -v shared="$shared" 'NF == 0 || $1 == "CLUSTER:" { next }
      $1 !~ /^(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT)$/ {
        print shared "/" $3 "/" $2 ".runs" }'
}

# Sets `missing` to the lines of the runs that are not done, and `longest` to the seconds of the slowest that is, or 0.
find_missing() {
  ask missing "$plan" >"$plan.missing"
  { read -r longest && mapfile -t missing; } <"$plan.missing"
}

# largest_array_on [CLUSTER]
largest_array_on() {
  local config size tasks
  config=$(env -u SLURM_CLUSTERS scontrol ${1:+"--clusters=$1"} show config) || fail 3 "scontrol cannot reach Slurm${1:+ on $1}"
  size=$(sed -nE 's/^MaxArraySize *= *([0-9]+).*/\1/p' <<<"$config")
  tasks=$(sed -nE 's/^SchedulerParameters.*max_array_tasks=([0-9]+).*/\1/p' <<<"$config")
  ((size > 0)) || fail 3 "this Slurm has no job arrays (MaxArraySize is ${size:-unknown})"
  echo $((${tasks:-size} < size ? ${tasks:-size} : size))
}

# scontrol takes one cluster, and sbatch may choose any of a list. With `all`, the local limit stands for theirs.
largest_array() {
  local names name
  IFS=, read -r -a names <<<"$clusters"
  [[ $clusters && $clusters != all ]] || names=("")
  for name in "${names[@]}"; do largest_array_on "$name"; done | sort -n | sed -n 1p
}

# submit LINE..: the runs are dealt out in turn, since neighbours in a grid cost about the same.
submit() {
  local runs=("$@") packed=$runs_per_task limit tasks first size task run array job
  if [[ -z $packed ]]; then
    packed=$((($# + most_tasks - 1) / most_tasks))
    ((longest == 0)) || packed=$((task_seconds / longest > packed ? task_seconds / longest : packed))
  fi
  tasks=$((($# + packed - 1) / packed))
  limit=$(largest_array)
  for ((first = 0; first < tasks; first += limit)); do
    size=$((tasks - first < limit ? tasks - first : limit))
    array=$(mktemp -d "$shared/array-XXXXXX")
    for ((task = 0; task < size; ++task)); do
      for ((run = first + task; run < $#; run += tasks)); do printf '%s\n' "${runs[run]}"; done >"$array/$task.runs"
    done
    job=$(sbatch --requeue --export=ALL --open-mode=append "${flags[@]}" "${on_clusters[@]}" --parsable --chdir=. --ntasks=1 \
      --job-name="$job_name" --comment="${array##*/}" --array="0-$((size - 1))" --output="$array/%a.log" \
      "$scripts/task.sh" "$scripts" "$array" "$sweep_runs" "$sweep") || {
      rm -r "$array"
      fail 3 "sbatch refused an array of $size tasks; a rerun submits the runs that are not queued"
    }
    echo "$sweep: submitted job ${job%;*}, an array of $size tasks with logs in $array" >&2
  done
}

submit_unqueued() {
  local lists list line unqueued=()
  local -A is_queued
  # The queue is read first: a task that ends in between has then left its runs done.
  lists=$(queued_lists) || fail 3 "squeue failed, so nothing was submitted"
  for list in $lists; do
    [[ ! -f $list ]] || while IFS= read -r line; do is_queued[$line]=1; done <"$list"
  done
  find_missing
  for line in "${missing[@]}"; do
    [[ ${is_queued[$line]-} ]] || unqueued+=("$line")
  done
  # An earlier failure, or the rows of an earlier command, must not pass for this attempt's.
  for line in "${unqueued[@]}"; do printf '%s\0' "${line%%|*}"/{outcome,rows.ndjson}; done | xargs -0 rm -f
  ((${#unqueued[@]} == ${#missing[@]})) || echo "$sweep: $((${#missing[@]} - ${#unqueued[@]})) runs are already queued" >&2
  ((${#unqueued[@]} == 0)) || submit "${unqueued[@]}"
}

follow() {
  local pause=1 lists progress shown=
  echo "$sweep: waiting; Ctrl-C leaves the jobs queued, and \`scancel ${clusters:+--clusters=$clusters }--name $job_name\` ends them" >&2
  printf '%s\n' "${missing[@]}" | sed '/^$/d' >"$plan.missing"
  SECONDS=0
  while true; do
    # A controller that does not answer has not finished the jobs.
    lists=$(queued_lists) || lists=unknown
    progress=$(ask progress "$plan.missing" $SECONDS)
    [[ ${progress%%, about*} == "$shown" ]] || echo "$progress" >&2
    shown=${progress%%, about*}
    [[ $lists ]] || return 0
    sleep $pause
    pause=$((SECONDS / 10 < longest_pause ? SECONDS / 10 + 1 : longest_pause))
  done
}

find_missing
((${#missing[@]} > 0)) || exit 0
for program in sbatch squeue scontrol; do
  type -P $program >/dev/null || fail 2 "ON=slurm needs $program, which is not on PATH"
done
exec 9>>"$shared/submit.lock"
lock 9 "the jobs of $sweep"
cp "$plan" "$shared/wanted.new" && mv "$shared/wanted.new" "$shared/wanted"
submit_unqueued
exec 9>&-
follow
