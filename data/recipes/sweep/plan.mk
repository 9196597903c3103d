# Expands each grid, and has sweep-runs check it and say which runs are still to do. Nothing is written
# outside the temporary folder, so `make -n` leaves no trace. For a sweep S and a run's folder D it sets:
#   sweep_dirs.S, sweep_stale.S   all its runs in grid order, and those that are missing or changed
#   sweep_of.D, sweep_needs.D, sweep_outputs.D
#   sweep_line.D                  all that sweep-runs needs to know of the run

sweep_close := )
define sweep_newline


endef
sweep_quoted = '$(subst ','\'',$1)'

# $(call sweep_setting,SWEEP,NAME): SWEEP.NAME, or else the plain NAME.
sweep_variable = $(if $(filter undefined,$(origin $1.$2)),$2,$1.$2)
sweep_setting = $($(call sweep_variable,$1,$2))
sweep_axes = $(strip $(call sweep_setting,$1,GRID))
# SWEEP,NAMES,FLAVOUR: those of the settings whose variables are undefined, simple or recursive.
sweep_with_flavour = $(foreach sweep_item,$2,$(if $(filter $3,$(flavor $(call sweep_variable,$1,$(sweep_item)))),$(sweep_item)))

# The tools are on PATH, or beside an installation's recipes, or in the build folder of a checkout.
sweep_folders = $(PATH):$(sweep_scripts)/../../tools:$(sweep_scripts)/../../../build/bin
sweep_runs := $(shell PATH=$(call sweep_quoted,$(sweep_folders)) command -v sweep-runs)
$(if $(sweep_runs),,$(error sweeps need iclab's tools on PATH, and sweep-runs is not there))
sweep_runs := $(call sweep_quoted,$(sweep_runs))
# SWEEP,STEP,ARGUMENTS: what that step prints. If it fails, that is the error.
sweep_ask = $(call sweep_answer,$1,$(shell $(sweep_runs) -- $2 $(call sweep_quoted,$1) $3))
sweep_answer = $(if $(filter 0,$(.SHELLSTATUS)),$2,$(error sweep $1: $2))

# The rest has the sweep's name in $1.
sweep_declaration = $(call sweep_quoted,$(sweep_axes)) \
  $(call sweep_quoted,$(call sweep_with_flavour,$1,$(sweep_axes),undefined) $(if $(value $(call sweep_variable,$1,RUN)),,RUN)) \
  '$(call sweep_with_flavour,$1,RUN NEEDS SKIP,simple)' $(call sweep_quoted,$(call sweep_setting,$1,ALLOW_FAILED))

# The text of one foreach for each axis, around sweep_visit. Each axis is a loop variable of its own name.
sweep_loops = $(foreach sweep_axis,$(sweep_axes),$$$(sweep_open)foreach $(sweep_axis),$$(call sweep_list,$$1,$(sweep_axis)),) \
  $$(sweep_visit) $(foreach sweep_axis,$(sweep_axes),$(sweep_close))
sweep_open := (
# SWEEP,AXIS: its values, which are also noted in the walk.
sweep_list = $(call sweep_noted,$2,$(strip $(call sweep_setting,$1,$2)))
sweep_noted = $(file >>$(sweep_walk),axis $1 $2)$2

sweep_values = $(foreach sweep_axis,$(sweep_axes),$($(sweep_axis)))
sweep_visit = $(foreach RUN_DIR,$(call run_dir,$1,$(sweep_values)), \
  $(if $(strip $(call sweep_setting,$1,SKIP)),,$(RUN_DIR)$(eval $(value sweep_remember_run))))

define sweep_remember_run
sweep_of.$(RUN_DIR) := $1
sweep_needs.$(RUN_DIR) := $(strip $(call sweep_setting,$1,NEEDS))
sweep_outputs.$(RUN_DIR) := $(addprefix $(RUN_DIR)/,rows.ndjson $(call sweep_setting,$1,OUTPUTS))
sweep_line.$(RUN_DIR) := $(RUN_DIR)|$(sweep_values)|$(sweep_needs.$(RUN_DIR))|$(sweep_outputs.$(RUN_DIR))|$(call sweep_setting,$1,RUN)
$(file >>$(sweep_walk),run $(subst $(sweep_newline),$(sweep_newline)more ,$(sweep_line.$(RUN_DIR))))
endef

define sweep_plan
$(call sweep_ask,$1,check,$(sweep_declaration))
$(if $(and $(filter command,$(origin $(call sweep_variable,$1,DEVICE))),$(call sweep_setting,$1,DEVICE),$(if $(sweep_device),,unknown)), \
  $(warning sweep $1: DEVICE is not cpu, cuda, cuda:N or emulated, so it chooses no device))
sweep_walk := $(shell mktemp)
$(eval sweep_dirs.$1 := $$(strip $(sweep_loops)))
sweep_stale.$1 := $(call sweep_ask,$1,plan,$(call sweep_quoted,$(sweep_walk)))
endef

$(if $(filter-out 1,$(words $(ON)))$(filter-out local slurm,$(ON)),$(error ON is local or slurm, not `$(ON)`))
$(if $(filter-out 1,$(words $(RUNS))),$(error RUNS must be one folder without spaces, not `$(RUNS)`))
$(if $(strip $(SWEEPS)),,$(error SWEEPS is empty; name the sweeps, or leave it unset))
$(if $(filter-out $(words $(SWEEPS)),$(words $(sort $(SWEEPS)))),$(error SWEEPS names a sweep twice: $(SWEEPS)))
# SWEEP,DEFINITION: reads those lines as a makefile.
sweep_evaluate = $(eval $(value $2))
$(foreach sweep_name,$(SWEEPS),$(call sweep_evaluate,$(sweep_name),sweep_plan))
