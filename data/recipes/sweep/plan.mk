# Walks each grid without starting a process or writing a file, which keeps thousands of runs fast
# and `make -n` honest. For a sweep S and a run's folder D it sets:
#   sweep_dirs.S, sweep_stale.S   all its runs in grid order, and those that are missing or changed
#   sweep_of.D, sweep_values.D, sweep_needs.D, sweep_outputs.D, sweep_command.D

sweep_space := $() $()
sweep_comma := ,
define sweep_newline


endef
sweep_awkward := ! " \# $$ % & ' ( ) * / : ; < = > ? @ [ \ ] ^ ` { | } ~
sweep_reserved := GRID RUN RUNS RUN_DIR RESUME SWEEPS NEEDS OUTPUTS SKIP ON PATH SHELL

sweep_same = $(and $(findstring <$1>,<$2>),$(findstring <$2>,<$1>))
sweep_rest = $(wordlist 2,$(words $1),$1)
sweep_read = $(subst $(sweep_newline),,$(file <$1))
# $(wildcard) would make make remember a folder's listing from before the run.
sweep_missing = $(strip $(foreach sweep_file,$1,$(if $(realpath $(sweep_file)),,$(sweep_file))))
sweep_awkward_in = $(strip $(foreach sweep_sign,$(sweep_awkward) $2,$(findstring $(sweep_sign),$1)))
sweep_repeats = $(filter-out $(words $1),$(words $(sort $1)))

# $(call sweep_setting,SWEEP,NAME): SWEEP.NAME, or else the plain NAME.
sweep_variable = $(if $(filter undefined,$(origin $1.$2)),$2,$1.$2)
sweep_setting = $($(call sweep_variable,$1,$2))
sweep_axes = $(strip $(call sweep_setting,$1,GRID))
sweep_error = $(error sweep $1: $2)

# SWEEP
sweep_check = \
  $(if $(call sweep_awkward_in,$1,.),$(call sweep_error,$1,its name may not contain $(call sweep_awkward_in,$1,.))) \
  $(if $(sweep_axes),,$(call sweep_error,$1,GRID is not set; list the names of the axes before the include)) \
  $(if $(call sweep_repeats,$(sweep_axes)),$(call sweep_error,$1,GRID names an axis twice: $(sweep_axes))) \
  $(foreach sweep_axis,$(sweep_axes), \
    $(if $(filter $(sweep_reserved),$(sweep_axis))$(call sweep_awkward_in,$(sweep_axis),. $(sweep_comma)), \
      $(call sweep_error,$1,$(sweep_axis) cannot be the name of an axis)) \
    $(if $(filter undefined,$(origin $(call sweep_variable,$1,$(sweep_axis)))), \
      $(call sweep_error,$1,GRID names the axis $(sweep_axis) but no variable of that name lists its values))) \
  $(if $(value $(call sweep_variable,$1,RUN)),,$(call sweep_error,$1,RUN is not set; give the command before the include)) \
  $(if $(filter-out yes no,$(call sweep_setting,$1,ALLOW_FAILED)),$(call sweep_error,$1,ALLOW_FAILED is yes or no)) \
  $(foreach sweep_name,RUN NEEDS SKIP,$(if $(filter simple,$(flavor $(call sweep_variable,$1,$(sweep_name)))), \
    $(call sweep_error,$1,write `$(sweep_name) =` and not `$(sweep_name) :=` so that each run gets its own values)))

# SWEEP,AXIS,VALUES: the values, if they are fit to name folders and targets.
sweep_checked = $3 \
  $(if $(strip $3),,$(call sweep_error,$1,the axis $2 has no values)) \
  $(if $(call sweep_repeats,$3),$(call sweep_error,$1,the axis $2 has a value twice: $(strip $3))) \
  $(if $(filter . ..,$3)$(call sweep_awkward_in,$3),$(call sweep_error,$1,the values of $2 name folders and cannot \
    have `$(firstword $(call sweep_awkward_in,$3) .)`: $(strip $3); use short names and look them up as $$(OPTIONS.$$($2))))

# SWEEP,AXES LEFT,VALUES SO FAR: the runs' folders. Each axis is a loop variable of its own name.
sweep_walk = $(if $2,$(foreach $(firstword $2), \
  $(call sweep_checked,$1,$(firstword $2),$(call sweep_setting,$1,$(firstword $2))), \
  $(call sweep_walk,$1,$(call sweep_rest,$2),$3 $($(firstword $2)))),$(foreach RUN_DIR,$(call run_dir,$1,$3),$(sweep_visit)))

sweep_visit = $(if $(strip $(call sweep_setting,$1,SKIP)),,$(RUN_DIR) \
  $(if $(sweep_of.$(RUN_DIR)),$(call sweep_error,$1,two runs would share $(RUN_DIR); take the _ out of their values)) \
  $(eval $(value sweep_remember_run)) \
  $(if $(strip $(sweep_command.$(RUN_DIR))),,$(call sweep_error,$1,RUN is empty for $(RUN_DIR))) \
  $(if $(findstring $(sweep_newline),$(sweep_command.$(RUN_DIR))), \
    $(call sweep_error,$1,RUN has several lines; join them with && and a backslash)))

define sweep_remember_run
sweep_of.$(RUN_DIR) := $1
sweep_values.$(RUN_DIR) := $(strip $3)
sweep_needs.$(RUN_DIR) := $(strip $(call sweep_setting,$1,NEEDS))
sweep_outputs.$(RUN_DIR) := $(addprefix $(RUN_DIR)/,rows.ndjson $(call sweep_setting,$1,OUTPUTS))
sweep_command.$(RUN_DIR) := $(call sweep_setting,$1,RUN)
endef

# FOLDER; is_done in runs.sh asks the same.
sweep_is_done = $(and $(call sweep_same,$(call sweep_read,$1/command),$(sweep_command.$1)), \
  $(if $(call sweep_missing,$1/outcome $(sweep_outputs.$1)),,yes))

define sweep_plan
$(sweep_check)
sweep_dirs.$1 := $(strip $(call sweep_walk,$1,$(sweep_axes)))
$(if $(sweep_dirs.$1),,$(call sweep_error,$1,SKIP leaves no run))
sweep_stale.$1 := $(strip $(foreach sweep_dir,$(sweep_dirs.$1),$(if $(call sweep_is_done,$(sweep_dir)),,$(sweep_dir))))
endef

$(if $(filter-out 1,$(words $(ON)))$(filter-out local slurm,$(ON)),$(error ON is local or slurm, not `$(ON)`))
$(if $(filter-out 1,$(words $(RUNS))),$(error RUNS must be one folder without spaces, not `$(RUNS)`))
$(if $(strip $(SWEEPS)),,$(error SWEEPS is empty; name the sweeps, or leave it unset))
$(if $(call sweep_repeats,$(SWEEPS)),$(error SWEEPS names a sweep twice: $(SWEEPS)))
sweep_evaluate = $(eval $(value $2))
$(foreach sweep_name,$(SWEEPS),$(call sweep_evaluate,$(sweep_name),sweep_plan))
