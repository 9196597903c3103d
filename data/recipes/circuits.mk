# Which parts of a model learn in context: in ours as it trains, and in pretrained ones. docs/circuits.md explains it.
STUDY := circuits
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

SEEDS := 1 2 3 4 5
TRAINING := --width 32 --steps 600 --emit-every 10
PROMPTS := 128
REPEATS := 16
SHOTS := 10
# What a pretrained model's prompts start with.
FIRST := <|endoftext|>
ifeq ($(SIZE),smoke)
  SEEDS := 1
  TRAINING := --width 8 --steps 4 --emit-every 2
  PROMPTS := 8
  REPEATS := 2
  SHOTS := 2
  override MODELS := $(RUNS)/tiny
  $(if $(wildcard $(MODELS)/merges.txt),,$(shell bash $(RECIPES)circuits/tiny.sh $(MODELS)))
else ifeq ($(SIZE),paper)
  SEEDS := 1 2 3 4 5 6 7 8 9 10
  TRAINING := --width 128 --steps 1000 --emit-every 10
  PROMPTS := 1024
  REPEATS := 64
endif

script = $(RECIPES)circuits/$1.sh
SHARED := $(call script,common) $(RECIPES)circuits/prompts.jq

# A constant rate, so that the timing of the change is not that of a schedule.
SWEEPS := formation
formation.GRID := seed
formation.seed := $(SEEDS)
formation.NEEDS = $(call script,formation) $(SHARED)
formation.RUN = gen-task induction --seed $(seed) | \
  train --arch llama --init unit --layers 2 --heads 1 --mlp-width 0 --batch 32 --lr 0.003 --betas 0.9,0.999 --warmup 0 \
  --schedule constant --clip 0 $(TRAINING) --seed $(seed) $(RESUME) -o $(RUN_DIR)/models && \
  bash $(call script,formation) $(RUN_DIR) $(RUN_DIR)/models $(PROMPTS)

# MODELS lists folders of pretrained models, and each is called by its folder's name.
FOLDERS := $(foreach folder,$(MODELS),$(call located,$(folder)))
NAMES := $(notdir $(FOLDERS))
$(if $(filter $(words $(NAMES)),$(words $(sort $(NAMES)))),,$(error two folders of MODELS have one name))
imported = $(RUNS)/models/$1
ARGUMENTS.induction = $(REPEATS)
ARGUMENTS.capitals = capitals $(SHOTS)
ARGUMENTS.antonyms = antonyms $(SHOTS)
part_script = $(call script,$(if $(filter capitals antonyms,$(part)),vectors,$(part)))

ifneq ($(NAMES),)
SWEEPS += pretrained
pretrained.GRID := name part
pretrained.name := $(NAMES)
pretrained.part := induction indirect-objects capitals antonyms
pretrained.NEEDS = $(call imported,$(name)) $(part_script) $(SHARED) $(wildcard $(RECIPES)circuits/$(part).csv)
pretrained.RUN = bash $(part_script) $(RUN_DIR) $(call imported,$(name)) '$(FIRST)' $(ARGUMENTS.$(part))
else
JQ_ARGUMENTS := --argjson pretrained_rows '[]'
endif

include $(RECIPES)sweep.mk

define import_rule
$(call imported,$(notdir $1)): $(call remember,$(RUNS)/$(notdir $1).folder,$1)
	mkdir -p $$(@D) && edit-model --import $1 -o $$@
endef
$(foreach folder,$(FOLDERS),$(eval $(call import_rule,$(folder))))

ROWS := $(SWEEPS)
checks.ndjson: $(call remember,$(RUNS)/names,$(NAMES) .)
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
