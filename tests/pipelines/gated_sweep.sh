# shellcheck shell=bash
# A sweep with one run that can be caught midway, with no race: while the file `closed` exists, the
# run 2_1 gets only the first part of its prompts. A short run leaves within that part, so the gate's
# exit code must not count. Shared by the local and the Slurm test.
unset MAKEFLAGS MFLAGS MAKELEVEL
gated=runs/grid/2_1

write_gated_grid() {
  cat >grid.mk <<'END'
GRID := layers seed
layers := 1 2
seed := 1 2 3
STEPS := 200
GATE.2_1 := { { head -c 1000000 && while [[ -e closed ]]; do sleep 0.05; done && cat; } || true; } |
RUN = echo $(layers)_$(seed) >>started && \
  gen-task linear-regression --dim 4 --examples 12 --seed $(seed) | $(GATE.$(layers)_$(seed)) \
  train --arch lsa --layers $(layers) --batch 64 --steps $(STEPS) --seed $(seed) --log $(RUN_DIR)/loss $(RESUME) | \
  eval-risk --held-out --count 64
END
}

is_midway() { [[ -s $gated/loss ]]; }

# A run that resumes keeps the start of its log, and one that restarts writes it anew.
mark_stopped_run() {
  cat-records $gated/checkpoint --describe | holds '.[0].record.step | . > 0 and . < 200'
  [[ ! -e $gated/rows.ndjson ]] || fail 'a stopped run has rows'
  sed -i '1s/"train"/"TRAIN"/' $gated/loss
}
has_resumed() { grep -q TRAIN $gated/loss; }

# same_results FOLDER
same_results() { cmp grid.ndjson "$1/grid.ndjson" && cmp grid.summary.ndjson "$1/grid.summary.ndjson"; }

# started RUN..: these runs, and no others, were started since the last call.
started() {
  local actual
  actual=$(touch started && sort started | xargs)
  rm started
  [[ $actual == "$*" ]] || fail "started '$actual', not '$*'"
}
