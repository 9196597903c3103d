# The targets of each sweep. A run's `outcome` is made whether it succeeds or fails, so that the
# summary can depend on it; its rows and OUTPUTS fail with it, so that nothing else builds on it.

sweep_same = $(and $(findstring <$1>,<$2>),$(findstring <$2>,<$1>))
sweep_is_dry := $(strip $(foreach sweep_flag,n q t,$(findstring $(sweep_flag),$(filter-out --%,$(firstword -$(MAKEFLAGS))))))
# Tells this make's files from those of another in the same folder.
sweep_make_id := $(shell date +%s%N)-$(shell echo $$PPID)
sweep_state = $(RUNS)/$1.state
sweep_plan_file = $(call sweep_state,$1)/plan-$(sweep_make_id)
sweep_progress_file = $(call sweep_state,$1)/progress-$(sweep_make_id)

# SWEEP: lists its runs in a file, since thousands do not fit on a command line.
sweep_write_plan = $(if $(sweep_is_dry),,$(shell mkdir -p $(sweep_state))$(file >$(sweep_plan_file),$(subst \
  $(sweep_newline) ,$(sweep_newline),$(foreach sweep_dir,$(sweep_dirs.$1),$(sweep_line.$(sweep_dir))$(sweep_newline)))))
# SWEEP: gathering keeps this in .SWEEP.layout, so that a dropped or reordered value is noticed.
sweep_layout = $(sweep_axes) $(sweep_dirs.$1)

# FOLDER: a file of another run stands for that run's outcome, so that one failure costs only the
# runs that need it, and they are named in their own summary.
sweep_prerequisites = $(foreach sweep_need,$(sweep_needs.$1), \
  $(if $(sweep_of.$(patsubst %/,%,$(dir $(sweep_need)))),$(dir $(sweep_need))outcome,$(sweep_need)))

define sweep_rules
sweep_outcomes := $(sweep_dirs.$1:=/outcome)
sweep_stale_count.$1 := $(words $(sweep_stale.$1))
.PRECIOUS: $(sweep_outcomes) $1.ndjson $1.summary.ndjson
$(sweep_stale.$1:=/outcome): sweep-force
$(foreach sweep_dir,$(sweep_dirs.$1),$(eval $(sweep_outputs.$(sweep_dir)) : $(sweep_dir)/outcome ; $$(call sweep_require_success,$$(<D))) \
  $(if $(sweep_needs.$(sweep_dir)),$(eval $(sweep_dir)/outcome: $(call sweep_prerequisites,$(sweep_dir)))))
ifeq ($(ON),slurm)
$(sweep_outcomes): | $1.slurm ;
else
$(sweep_outcomes):
	@$(call sweep_run,$(@D),$(sweep_of.$(@D)))
endif

$1.ndjson: $(sweep_outcomes) $(if $(sweep_stale.$1),sweep-force) $(if $(realpath $1.summary.ndjson),,sweep-force) \
    $(if $(call sweep_same,$(strip $(file <.$1.layout)),$(sweep_layout)),,sweep-force)
	@$(call sweep_gather,$(@:.ndjson=))
$1.summary.ndjson: $1.ndjson ;

.PHONY: $1.status $1.slurm
$1.status:
	@$(call sweep_step,$(basename $@),status)
$1.slurm: $(sort $(foreach sweep_dir,$(sweep_dirs.$1),$(call sweep_prerequisites,$(sweep_dir))))
	@$(call sweep_submit,$(basename $@))
endef

# FOLDER: empty after a success, which costs no process. $(wildcard) would remember the folder from before the run.
sweep_require_success = $(if $(sweep_is_dry)$(realpath $1/rows.ndjson),,@echo '$1 did not succeed' >&2; exit 3)
# SWEEP
sweep_use_device = $(if $(sweep_device),ICLAB_DEVICE=$(call sweep_quoted,$(sweep_device)) )
# FOLDER,SWEEP
sweep_run = $(call sweep_use_device,$2)exec $(call sweep_quoted,$(sweep_scripts)/run.sh) $(sweep_runs) $2 $(call sweep_quoted,$(sweep_line.$1)) \
  $(call sweep_progress_file,$2) $(sweep_stale_count.$2)
# SWEEP,STEP
sweep_step = $(sweep_write_plan)exec $(sweep_runs) -- $2 $1 $(sweep_plan_file)
sweep_gather = $(call sweep_step,$1,gather) $(sweep_progress_file) '$(sweep_axes)' '$(strip $(call sweep_setting,$1,ALLOW_FAILED))'
sweep_submit = $(sweep_write_plan)$(sweep_use_device)exec $(call sweep_quoted,$(sweep_scripts)/submit.sh) $(sweep_runs) $1 $(sweep_plan_file) \
  $(foreach sweep_name,RUNS_PER_TASK PARTITION ACCOUNT TIME_LIMIT,$(call sweep_quoted,$(strip $(call sweep_setting,$1,$(sweep_name))))) \
  $(if $(filter cuda%,$(sweep_device)),$(if $(filter --gres% --gpus% -G%,$(call sweep_setting,$1,SBATCH_FLAGS)),,--gres=gpu:1)) \
  $(call sweep_setting,$1,SBATCH_FLAGS)

$(foreach sweep_name,$(SWEEPS),$(call sweep_evaluate,$(sweep_name),sweep_rules))
