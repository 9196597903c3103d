#!/usr/bin/env bash
# Sweeps on this machine: rows, reruns, stopping and resuming, failures, and bad grids.
source "$(dirname "$0")/common.sh"
source "$root/tests/pipelines/gated_sweep.sh"

enter() { mkdir "$scratch/$1" && cd "$scratch/$1"; }
quietly() { "$@" >said 2>&1 || fail "$* failed: $(cat said)"; }
fails() { ! "$@" >said 2>&1 || fail "$* succeeded"; }

# The rows are the pipeline's own, tagged and in grid order, and the means are theirs.
enter unbroken && write_gated_grid
quietly sweep grid.mk -n
[[ $(ls -A) == $'grid.mk\nsaid' ]] || fail "a dry run wrote $(ls -A)"
quietly sweep grid.mk
grep -qE '^grid: 1 of 6 runs, about [0-9]+ (s|min) left' said || fail "no progress in $(cat said)"
started 1_1 1_2 1_3 2_1 2_2 2_3
holds 'map(select(.metric == "mse") | [.layers, .seed]) == [[1, 1], [1, 2], [1, 3], [2, 1], [2, 2], [2, 3]]' <grid.ndjson
gen-task linear-regression --dim 4 --examples 12 --seed 3 | train --arch lsa --layers 2 --batch 64 --steps 200 --seed 3 |
  eval-risk --held-out --count 64 | jq -c . | cmp - <(jq -c 'select(.layers == 2 and .seed == 3) | del(.layers, .seed)' grid.ndjson)
values=$(jq -sc 'map(select(.layers == 2 and .metric == "excess").value)' grid.ndjson)
shared=$(jq -s 'map(select(.layers == 2 and .metric == "excess") | .se * .se) | add / 3' grid.ndjson)  # of the test prompts
holds "$shared as \$shared | $values"' as $v | ($v | add / 3) as $mean | length == 4 and all(.count == 3 and .failed == 0 and (has("seed") | not)) and
  (.[3] | (.value | near($mean; 1e-12)) and (.se | near($v | map(pow(. - $mean; 2)) | add / 6 + $shared | sqrt; 1e-12)))' <grid.summary.ndjson
[[ -z $(find runs -name 'checkpoint*') ]] || fail 'a finished run kept its checkpoint'
sweep grid.mk -q || fail 'a finished sweep is not up to date'

# A run resumes after a signal to make alone, as from `timeout`, or to its group, as from Ctrl-C.
stop_midway() {
  touch closed
  set -m
  sweep grid.mk -j 1 >said 2>&1 &
  set +m
  wait_for is_midway
  kill -s "$1" -- "${2-}$!"
  ! wait $! 2>/dev/null || fail 'a stopped sweep succeeded'
  flock --nonblock $gated/.lock true || fail 'the run outlived make'
  rm closed started
  mark_stopped_run
}
for how in TERM 'INT -'; do
  enter "stopped by $how" && write_gated_grid
  # shellcheck disable=SC2086
  stop_midway $how
  sweep grid.mk grid.status | holds 'map(.state) == ["done", "done", "done", "unfinished", "waiting", "waiting"]'
  quietly sweep grid.mk
  started 2_1 2_2 2_3
  has_resumed || fail 'the run started again from its first step'
  same_results ../unbroken
done

# A changed command drops the checkpoint, which train would refuse.
enter changed && write_gated_grid
stop_midway TERM
quietly sweep grid.mk STEPS=20 seed=1
started 1_1 2_1
holds 'length == 4 and all(.step == 20)' <grid.ndjson

# A diverged run is named, and the others go on.
enter diverged
cat >grid.mk <<'END'
GRID := seed
seed := 1 2 3
LR.2 := --lr 1e30
RUN = gen-task linear-regression --dim 2 --examples 4 | train --arch lsa --steps 9 --batch 8 --seed $(seed) $(LR.$(seed)) $(RESUME) | eval-risk --held-out --count 8
END
fails sweep grid.mk -j 1
holds 'map(.seed) == [1, 1, 3, 3]' <grid.ndjson
holds_with_errors 'map([.count, .failed])[:2] == [[2, 1], [2, 1]] and (.[2] | .kind == "failure" and .seed == 2 and
       (.error | test("diverged")))' <grid.summary.ndjson
grep -q diverged "$(jq -r '.log | values' grid.summary.ndjson)"
quietly sweep grid.mk ALLOW_FAILED=yes
fails sweep grid.mk
quietly sweep grid.mk LR.2=
holds 'map([.count, .failed]) == [[3, 0], [3, 0]]' <grid.summary.ndjson

# Every other way to fail.
enter faults
cat >grid.mk <<'END'
GRID := fault
fault := pipe silence error text nan output none
OUTPUTS := file
RUN = $(if $(filter output,$(fault)),,touch $(RUN_DIR)/file &&) $(or $(RUN.$(fault)),echo '{"value": 1}')
RUN.pipe := (exit 7) | echo '{"value": 1}'
RUN.silence := true
RUN.error := echo '{"value": 1}'; echo '{"error": "a | b"}'
RUN.text := echo hello
RUN.nan := echo '{"value": NaN}'
END
fails sweep grid.mk
holds 'map(.fault) == ["none"]' <grid.ndjson
holds_with_errors 'map(.error | values) == ["exit 7", "it wrote no rows", "a row has an error: a | b", "its output is not NDJSON rows",
  "a value is not finite", "it did not write file"]' <grid.summary.ndjson

# A generator may die when its reader has had enough, and only then.
enter generators
cat >grid.mk <<'END'
GRID := generator
generator := endless complaining crashing bare diverging
PROMPT := {"x":[[1],[2]],"y":[1,2]}
RUN = $(FROM.$(generator)) | train --arch lsa --batch 2 $(or $(TRAIN.$(generator)),--steps 2) | eval-risk <(echo '$(PROMPT)') -
FROM.endless := until_enough yes '$(PROMPT)'
FROM.complaining := until_enough bash -c 'yes "$$0"; exit 1' '$(PROMPT)'
FROM.crashing := until_enough bash -c 'echo "$$0"; exit 5' '$(PROMPT)'
TRAIN.crashing := --epochs 1
FROM.bare := yes '$(PROMPT)'
FROM.diverging := $(FROM.endless)
TRAIN.diverging := --steps 9 --lr 1e30
END
fails sweep grid.mk
[[ $(grep -c '^grid: the first failure: exit ' said) == 1 ]] || fail "not one early cause in $(cat said)"
holds 'map(.generator) == ["endless", "complaining"]' <grid.ndjson
holds_with_errors 'map(.error | values) | length == 3 and .[0] == "exit 5" and (.[1] | test("put until_enough before")) and
       (.[2] | test("diverged"))' <grid.summary.ndjson

# Baselines with given settings are kept apart, beside one whose setting is tuned anew for each seed.
enter baselines
cat >grid.mk <<'END'
GRID := seed
seed := 1 2
RUN = gen-task linear-regression --noise $(seed) --count 9 | eval-risk --tune-count 50 --baseline ridge --baseline=lasso:lambda={1,2}
END
quietly sweep grid.mk
holds 'map(select(.tuned).lambda) | unique | length == 2' <grid.ndjson
holds 'map(select(.metric == "mse") | [.method, .lambda, .count]) == [["ridge", null, 2], ["lasso", 1, 2], ["lasso", 2, 2]]' \
  <grid.summary.ndjson
sed -i 's/--baseline ridge.*/--baseline=gd:steps={1,64}/' grid.mk
quietly sweep grid.mk
holds 'map(select(.metric == "mse") | [.steps, .count]) == [[1, 2], [64, 2]]' <grid.summary.ndjson

# An edited file that RUN names and NEEDS does not is pointed out, unlike one that the runs write.
enter edited
echo '{"value": 1}' >input
cat >grid.mk <<'END'
GRID := n
n := 1 2
RUN = echo $(n) | tee -a started >/dev/null; echo "$$(cat <input)"
END
quietly sweep grid.mk
is_quiet sweep grid.mk
edit() { echo '{"value": 2}' >input && [[ input -nt grid.ndjson ]]; }
wait_for edit
warns 'input has changed, but no finished run is done again' sweep grid.mk
holds 'all(.value == 1)' <grid.ndjson
quietly sweep grid.mk NEEDS=input
! grep -q warning said || fail "$(<said)"
holds 'all(.value == 2)' <grid.ndjson

# A rerun does what is missing or changed, and nothing else. Quotes and signs reach bash as written.
enter reruns
cat >grid.mk <<'END'
GRID := a seed
a := x 1e-3
seed := 1 2
VALUE = $(or $(VALUE.$(a)),$(seed))
RUN = echo $(a)_$(seed) >>started; note='|, \#  %'; echo "{\"value\": $(VALUE), \"note\": \"$$note\"}"
END
rerun() { quietly sweep grid.mk "$@"; }
rerun && started 1e-3_1 1e-3_2 x_1 x_2
holds 'map(.a) == ["x", "x", 0.001, 0.001] and all(.note == "|, #  %")' <grid.ndjson
touch grid.mk && rerun && started
rerun a='007 x 1e-3' && started 007_1 007_2
rerun a='x 007' && started
holds 'map(.a) == ["x", "x", "007", "007"]' <grid.ndjson
rerun VALUE.x=5 && started x_1 x_2
rm -r runs/grid/x_2 runs/grid/1e-3_1/rows.ndjson && rerun VALUE.x=5 && started 1e-3_1 x_2
rm grid.summary.ndjson && rerun VALUE.x=5 && started
holds 'map(.value) == [5, 1.5]' <grid.summary.ndjson

# Two makes in one folder do each run once.
enter together && write_gated_grid
touch closed
sweep grid.mk >first 2>&1 &
first=$!
wait_for is_midway
sweep grid.mk >second 2>&1 &
wait_for grep -qs "waiting for another process that is at work on $gated" second
rm closed
wait $first && wait $! || fail "$(cat first second)"
started 1_1 1_2 1_3 2_1 2_2 2_3
same_results ../unbroken

# A tag never overwrites a field. Rows that differ within a run are kept apart, but not for a measurement.
enter clash
cat >grid.mk <<'END'
GRID := examples seed
examples := 2 3
seed := 1 2
RUN = jq -nc 'range($(examples)) | {examples: ., value: (. + $(seed)), margin: (. + $(seed) / 7), list: [1]}'
END
quietly sweep grid.mk
holds 'map([.sweep.examples, .examples, .value, .count]) ==
       [[2, 0, 1.5, 2], [2, 1, 2.5, 2], [3, 0, 1.5, 2], [3, 1, 2.5, 2], [3, 2, 3.5, 2]]' <grid.summary.ndjson

# Several sweeps, ragged grids, and rules that use a run's files. A failure holds back only what needs it.
enter chained
cat >Makefile <<END
SWEEPS := first second
GRID := n m
n := 1 2 3
m = \$(shell seq \$(n))
SKIP = \$(filter 3_2,\$(n)_\$(m))
first.OUTPUTS := product
first.RUN = echo \$\$((\$(n) * \$(m) + \$(or \$(PLUS.\$(n)),0))) >\$(RUN_DIR)/product && [[ \$(n) != "\$(BAD)" ]] && echo '{"value": 0}'
second.m := 1
second.NEEDS = \$(call run_dir,first,\$(n) \$(n))/product
second.RUN = echo \$(n) >>started; jq -c '{value: .}' \$(second.NEEDS)
include $root/data/recipes/sweep.mk
nine: \$(call run_dir,first,3 3)/product ; cp \$< \$@
all-rows: \$(call run_targets,first) ; cat \$^ >\$@
END
quietly make nine
[[ $(<nine) == 9 && $(ls runs/first) == 3_3 ]] || fail 'a rule that needs one run got others, or not that one'
quietly make sweeps all-rows && started 1 2 3
holds 'map([.n, .m]) == [[1, 1], [2, 1], [2, 2], [3, 1], [3, 3]]' <first.ndjson
holds 'length == 5' <all-rows
quietly make sweeps nine PLUS.3=1 && started 3
holds 'map(.value) == [1, 4, 10]' <second.ndjson
[[ $(<nine) == 10 ]] || fail 'a rule did not follow the run that it needs'
fails make nine sweeps BAD=3 && started 1 2
[[ $(<nine) == 10 ]] || fail 'a rule used the file of a failed run'
holds_with_errors 'map(.value) == [1, 4, null] and (.[2].error | test("needs runs/first/3_3/product"))' <second.summary.ndjson

# The plan of 6,000 runs is longer than any one argument may be.
enter large
printf '%s\n' 'GRID := a b' 'a := $(shell seq 100)' 'b := $(shell seq 60)' 'RUN = echo $(a) $(b) $(RESUME)' >grid.mk
sweep grid.mk grid.status | holds 'length == 6000 and .[-1] == {run: "runs/grid/100_60", state: "waiting"}'

enter confusion
cat >grid.mk <<'END'
GRID := seed
seed := 1 2
RUN = jq -nc '{kind: "confusion", y: (0, 1), prediction: (0, 1)} | .count = 2 * .y + .prediction + $(seed) | .value = .count'
END
sweep grid.mk sede=1 2>said
grep -q 'does not mention the variable sede' said
holds 'map([.y, .prediction, .value]) == [[0, 0, 1.5], [0, 1, 2.5], [1, 0, 3.5], [1, 1, 4.5]]' <grid.summary.ndjson

enter devices
cat >grid.mk <<'END'
GRID := seed
seed := 1 2 3 4
RUN = touch began$(seed); until [[ $$(ls began* | wc -l) == 4 ]]; do sleep 0.02; done; jq -nc '{value: 1, device: env.ICLAB_DEVICE}'
END
devices_are() { holds "map(.device) | sort == $1" <grid.ndjson && rm -r runs began*; }
CUDA_VISIBLE_DEVICES=5,7 sweep grid.mk -j 4 DEVICE=cuda 2>said
devices_are '["cuda:0", "cuda:0", "cuda:1", "cuda:1"]'
CUDA_VISIBLE_DEVICES=5,7 sweep grid.mk -j 4 DEVICE=cuda:1 2>said
devices_are '["cuda:1", "cuda:1", "cuda:1", "cuda:1"]'
DEVICE=cuda ICLAB_DEVICE=cpu sweep grid.mk -j 4 2>said
devices_are '["cpu", "cpu", "cpu", "cpu"]'
sweep grid.mk -n DEVICE=gpu 2>&1 | grep -q 'it chooses no device' || ((PIPESTATUS[1] == 0))

enter refused
printf '%s\n' 'GRID := a b' 'a := 1' 'b := 1' 'RUN = echo $(a)' >grid.mk
refuses 2 'the axis a has no values' sweep grid.mk a=
refuses 2 'no variable of that name' sweep grid.mk GRID='a c'
refuses 2 'GRID is not set' sweep grid.mk GRID=
refuses 2 'an axis twice' sweep grid.mk GRID='a a'
refuses 2 'RUN cannot be the name of an axis' sweep grid.mk GRID=RUN
refuses 2 'a value twice: 1 2 1' sweep grid.mk a='1 2 1'
for value in x/y x=1 x:y 5% "it's" '#' .. '*' '(x'; do refuses 2 'the values of a name folders' sweep grid.mk a="$value"; done
refuses 2 'would share runs/grid/x_y_z' sweep grid.mk a='x x_y' b='y_z z'
refuses 2 'RUN is not set' sweep grid.mk RUN=
refuses 2 'not `RUN :=`' sweep grid.mk RUN:=true
refuses 2 'several lines' sweep grid.mk RUN=$'true\ntrue'
refuses 2 'SKIP leaves no run' sweep grid.mk SKIP=all
refuses 2 'SWEEPS is empty' sweep grid.mk SWEEPS=
refuses 2 'ON is local or slurm' sweep grid.mk ON=cloud
refuses 2 'ALLOW_FAILED is yes or no' sweep grid.mk ALLOW_FAILED=1
refuses 2 'absent.mk: no such file' sweep absent.mk
[[ ! -e runs ]] || fail 'a refused grid made folders'
