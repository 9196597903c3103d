# Runs a command for every point of a grid; docs/sweeps.md is the manual. Include this after GRID,
# the axes and RUN are set. Make expands the grid and decides what to run, the tool sweep-runs keeps
# the books, and the scripts in sweep/ start the commands.
ifndef sweep_scripts
# The command `sweep` names this folder, since MAKEFILE_LIST cannot tell a space in it from one between two files.
sweep_scripts := $(or $(value sweep_recipes),$(dir $(lastword $(MAKEFILE_LIST))))sweep
unexport sweep_recipes
sweep_space := $() $()

$(if $(filter 3.% 4.0 4.1,$(MAKE_VERSION)),$(error sweeps need GNU make 4.2 or later, not $(MAKE_VERSION)))
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
# A failed run holds back only what depends on it.
MAKEFLAGS += --no-builtin-rules --keep-going

ON ?= local
RUNS ?= runs
SWEEPS ?= $(subst .,-,$(patsubst Makefile,sweep,$(basename $(notdir $(firstword $(MAKEFILE_LIST))))))
RESUME = --checkpoint $(RUN_DIR)/checkpoint --threads 1
# DEVICE is read only if it names a device, and not from the environment, where other programs use the name.
sweep_device = $(if $(filter environment%,$(origin $(call sweep_variable,$1,DEVICE))),,$(strip \
  $(filter cpu cuda cuda:% emulated,$(call sweep_setting,$1,DEVICE))))

# $(call run_dir,SWEEP,VALUES): the folder of the run with these values, in the order of GRID.
run_dir = $(RUNS)/$1/$(subst $(sweep_space),_,$(strip $2))
# $(call run_dirs,SWEEP) and $(call run_targets,SWEEP): every run's folder, and the rows in each.
run_dirs = $(or $(sweep_dirs.$1),$(error there is no sweep $1; SWEEPS has $(SWEEPS)))
run_targets = $(addsuffix /rows.ndjson,$(call run_dirs,$1))

.PHONY: sweeps sweep-force
sweeps: $(SWEEPS:=.ndjson) $(SWEEPS:=.summary.ndjson)

include $(foreach sweep_file,plan.mk rules.mk,$(subst $(sweep_space),\ ,$(sweep_scripts))/$(sweep_file))
endif
