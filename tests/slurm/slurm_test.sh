#!/usr/bin/env bash
# slurm_test.sh BIN_FOLDER: sweeps through a real Slurm; run it as `make test-slurm`.
here=$(cd "$(dirname "$0")" && pwd)
source "$here/cluster.sh"
if [[ $(host_address) != 127.* ]]; then
  [[ $(uname -n) != localhost ]] || { echo 'localhost must resolve to a loopback address' >&2 && exit 1; }
  echo "this host's name is not on loopback, so the test runs in a namespace where it is localhost"
  as_root=()
  ((EUID == 0)) || as_root=(--map-root-user)
  exec unshare --uts "${as_root[@]}" bash -c 'hostname localhost && exec bash "$@"' - "$0" "$@"
fi
source "$here/../pipelines/common.sh"
source "$here/../pipelines/gated_sweep.sh"

clean_up() {
  (($? == 0)) || tail -n 15 "$scratch"/cluster/*.log "$scratch"/*/said >&2 || true
  stop_cluster
  jobs -p | xargs -r kill 2>/dev/null || true
  rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 1' INT TERM
chmod 755 "$scratch"
start_cluster "$scratch/cluster" 2

# Every task that the controller has seen, in this format.
tasks() { squeue --noheader --array --states=all --format="$1"; }
enter() { mkdir "$scratch/$1" && cd "$scratch/$1" && write_gated_grid; }
stop_waiting() { kill $! && ! wait $!; }

enter local
sweep grid.mk 2>said

echo 'Six runs go out as three tasks in two arrays.'
enter 'on slurm'
settings=(ON=slurm RUNS_PER_TASK=2 PARTITION=short ACCOUNT=physics TIME_LIMIT=7 SBATCH_FLAGS=--nice=5)
touch closed
sweep grid.mk "${settings[@]}" 2>said &
wait_for grep -q waiting said
wait_for is_midway
[[ $(tasks %K | sort | xargs) == '0 0 1' && $(tasks '%P %a %l %y' | sort -u) == 'short physics 7:00 5' ]] ||
  fail "the tasks are $(tasks '%i %P %a %l %y')"

echo 'Jobs outlive make, and a rerun joins them without submitting more.'
stop_waiting
SQUEUE_PARTITION=long sweep grid.mk "${settings[@]}" 2>said &
wait_for grep -q '[1-9] runs are already queued' said
one_task_is_left() { [[ $(squeue --noheader --array | wc -l) == 1 ]]; }
wait_for one_task_is_left
[[ $(tasks %i | wc -l) == 3 ]] || fail "a rerun submitted duplicates: $(tasks %i)"

echo 'A cancelled task saves its checkpoint, and its run is named.'
scancel "$(squeue --noheader --array --format=%i)"
! wait $! || fail 'a sweep with a cancelled run succeeded'
holds_with_errors 'map(select(.kind == "failure") | [.layers, .seed]) == [[2, 1]]' <grid.summary.ndjson
started 1_1 1_2 1_3 2_1 2_2 2_3
mark_stopped_run

echo 'A rerun resumes it, as does a requeue, and the bytes are those of the local run.'
sweep grid.mk "${settings[@]}" 2>said &
wait_for test -s started
started 2_1
task=$(squeue --noheader --array --format=%i)
scontrol requeue "$task"
is_pending() { [[ $(squeue --noheader --job="$task" --format=%T) == PENDING ]]; }
wait_for is_pending
rm closed
sleep 1 # slurmd tells a job's starts apart by the second
scontrol update JobId="$task" StartTime=now
wait $!
started 2_1
has_resumed || fail 'the run started again from its first step'
same_results ../local
sweep grid.mk "${settings[@]}" >said
[[ $(tasks %i | wc -l) == 4 ]] || fail "a finished sweep submitted more: $(tasks %i)"

echo 'A queued task does not run a command that has since changed. Short runs are packed unasked.'
sweep grid.mk ON=slurm PARTITION=closed STEPS=5 layers=1 RUNS_PER_TASK=3 2>said &
wait_for grep -q waiting said
stop_waiting
sweep grid.mk STEPS=6 layers=1 2>said
started 1_1 1_2 1_3
scontrol update PartitionName=closed State=UP
sweep grid.mk ON=slurm STEPS=6 2>said
grep -q 'an array of 1 tasks' said || fail 'three short runs were not packed'
started 2_1 2_2 2_3
holds 'length == 12 and all(.step == 6)' <grid.ndjson

echo 'What sbatch refuses is an error.'
! sweep grid.mk ON=slurm PARTITION=absent 2>said && grep -q 'invalid partition' said || fail 'a wrong partition passed'
! sweep grid.mk ON=slurm DEVICE=cuda 2>said && grep -q 'generic resource' said || fail 'no GPU was asked of this cluster, which has none'
started

echo 'A study, whose sweeps need one another, gives the same bytes too.'
for place in local slurm; do
  mkdir "$scratch/study-$place" && cd "$scratch/study-$place"
  make -s -j 2 -f "$root/data/recipes/sparse-regression.mk" SIZE=smoke ON=$place RUNS_PER_TASK=15 >said 2>&1
done
submitted=$(sed -n 's/: submitted job .*//p' said | sort | xargs)
[[ $submitted == 'fine-tuned pruned softmax trained' ]] || fail "the study submitted these sweeps: $submitted"
for file in ../study-local/*.{ndjson,svg}; do cmp "$file" "${file##*/}"; done
