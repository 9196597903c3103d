# What the recipes share. Each sets STUDY and then includes this; the top-level Makefile runs it in
# results/STUDY with the tools on PATH. Every run is a target, so a rerun does only what is missing.
# Training belongs in a sweep (docs/sweeps.md): set SWEEPS and then include $(RECIPES)sweep.mk.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.DEFAULT_GOAL := study
MAKEFLAGS += --no-builtin-rules

SIZE ?= default
$(if $(filter $(SIZE),smoke default paper),,$(error SIZE is smoke, default or paper))
RECIPES := $(dir $(lastword $(MAKEFILE_LIST)))
# Each size keeps its own runs, so trying one never costs another's.
RUNS := runs-$(SIZE)
$(shell mkdir -p $(RUNS))

comma := ,

# $(call located,PATH): one that is neither absolute nor in $(RUNS) starts where run-study was called, or else at the top of the project.
from_caller = $(firstword $(if $(filter 1,$(words $(CALLED_IN))),$(wildcard $(CALLED_IN)/$1)) $(RECIPES)../../$1)
absolute_if_one_word = $(if $(word 2,$(abspath $1)),$1,$(abspath $1))
located = $(if $(word 2,$1),$(error make cannot take the space in '$1'; give a relative path without one, or a link))$(call \
  absolute_if_one_word,$(if $(filter /% ~% $(RUNS)/%,$1),$(patsubst ~/%,$(HOME)/%,$1),$(from_caller)))

# $(call remember,FILE,TEXT) names a file that changes only when the text does.
remember = $(shell [[ -f $1 && $$(<$1) == '$2' ]] || echo '$2' >$1)$1
SIZE_STAMP := $(call remember,size,$(SIZE))

$(shell jq -r '"$(STUDY): SIZE=$(SIZE) takes \(.cost.$(SIZE) // "seconds") on a CPU, less what is already done"' $(RECIPES)$(STUDY)/paper.json >&2)
