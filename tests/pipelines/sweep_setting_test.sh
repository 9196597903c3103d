#!/usr/bin/env bash
# What a sweep takes from around it: job slots and Slurm's clusters. And values that are one number.
source "$(dirname "$0")/common.sh"
unset MAKEFLAGS JOBS SLURM_CLUSTERS SBATCH_CLUSTERS OMP_NUM_THREADS OMP_THREAD_LIMIT

cat >versions.mk <<'END'
GRID := version rate
version := 1.1 1.10
rate := 0.10
RUN = echo '{"value":'$$(echo $(version) | wc -c)'}'
END
sweep versions.mk 2>stderr.txt
holds 'map([.version, .rate, .value, .count]) == [["1.1", 0.1, 4, 1], ["1.10", 0.1, 5, 1]]' <versions.summary.ndjson
grep -q '1.1 and 1.10 would be one number' stderr.txt

# The options that make ends up with
cat >flags.mk <<'END'
show: ; @echo $(filter -j% --jobserver%,$(MAKEFLAGS))
END
cat versions.mk flags.mk >shown.mk
cpus=$(nproc)
export OMP_NUM_THREADS=$((cpus + 1)) OMP_THREAD_LIMIT=$((cpus + 1))
[[ "$(sweep shown.mk show) " == "-j$cpus "* ]] || fail "sweep obeys OpenMP's variables"
[[ "$(run-study markov SIZE=smoke -f "$PWD/flags.mk" show) " == "-j$cpus "* ]] || fail "run-study obeys OpenMP's variables"
# shellcheck disable=SC2016
[[ $(make -s -f "$root/Makefile" --eval 'show: ; @echo $(JOBS)' show) == "$cpus" ]] || fail "the Makefile obeys OpenMP's variables"
printf 'all:\n\t+@%s\n\t+@%s\n' 'make -s -f flags.mk' 'sweep shown.mk show' >outer.mk
is_quiet make -s -f outer.mk -j 77
[[ $(uniq -c stdout.txt) == *" 2 -j77 --jobserver"* ]] || fail "the job slots are not shared: $(cat stdout.txt)"

# Stand-ins for Slurm that note their calls. Tasks run at once, so the queue is always empty.
mkdir slurm
cat >slurm/sbatch <<'END'
#!/usr/bin/env bash
echo "sbatch $*" >>calls
while [[ $1 != */task.sh ]]; do [[ $1 != --array=* ]] || last=${1##*-}; shift; done
for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task "$@" >/dev/null; done
echo '7;far'
END
cat >slurm/squeue <<'END'
#!/bin/sh
echo "squeue $*" >>calls
printf 'CLUSTER: far\n\nCLUSTER: near\n'
END
cat >slurm/scontrol <<'END'
#!/usr/bin/env bash
echo "scontrol $*" >>calls
[[ "$* ${SLURM_CLUSTERS-}" != *,* ]] || exit 1
[[ $* == *near* ]] && echo 'MaxArraySize = 1' || echo 'MaxArraySize = 9'
END
chmod +x slurm/*
PATH=$PWD/slurm:$PATH

# goes_to CLUSTERS SBATCH_FLAGS
goes_to() {
  rm -rf runs calls
  timeout 60 sweep versions.mk ON=slurm SBATCH_FLAGS="$2" 2>stderr.txt || fail "with $2: $(cat stderr.txt)"
  for call in "^squeue --clusters=$1 " "^sbatch .*--clusters=$1 --parsable" "^scontrol --clusters=${1%,*} "; do
    grep -q "$call" calls || fail "no $call with $2 in: $(cat calls)"
  done
  grep -q "scancel --clusters=$1 --name" stderr.txt || fail "the hint lacks $1"
}
for flags in --clusters=far '--cluster far --mem=1G' -Mfar '--clusters=home -vM far'; do goes_to far "$flags"; done
SLURM_CLUSTERS=home goes_to far '-M far'
SBATCH_CLUSTERS=far goes_to far --cluster-constraint=big
SLURM_CLUSTERS=far,near goes_to far,near ''
[[ $(grep -c '^sbatch.*--array=0-0' calls) == 2 ]] || fail "the smaller MaxArraySize does not hold: $(cat calls)"
