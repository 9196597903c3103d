# Ren and Liu, "Towards Understanding How Transformers Learn In-context Through a Representation
# Learning Lens" (arXiv 2310.13220): BERT with modified attention on GLUE. docs/glue.md explains it.
STUDY := glue
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

# A variant is a list of modifications with commas between. Each is a name and its numbers.
ALPHAS := alpha-0.1 alpha+0.1
VALUES := values+0.2 values+1
NEGATIVES := negatives+0.1+0.1 negatives+0.2+0.2
paired = $(foreach a,$1,$(foreach b,$2,$a$(comma)$b))

SETS := mrpc
VARIANTS := plain values+1
SEEDS := 1
TRAINING := --epochs 1 --batch 16 --lr 5e-5 --warmup-share 0.1
ifeq ($(SIZE),smoke)
  SETS := mrpc sts-b
  VARIANTS := plain alpha+0.5 values+1 serial-keys negatives+0.2+0.2 alpha+0.1,values+1
  TRAINING := --epochs 2 --batch 16 --lr 0.01
  override GLUE := $(RUNS)/tiny/glue
  override BERT := $(RUNS)/tiny/bert
  $(if $(wildcard $(BERT)/config.json),,$(shell bash $(RECIPES)glue/tiny.sh $(RUNS)/tiny))
else ifeq ($(SIZE),paper)
  SETS := cola mrpc sts-b rte
  VARIANTS := plain alpha-0.5 $(ALPHAS) alpha+0.5 \
    $(foreach part,values keys both,$(part)+0.2 $(part)+1 serial-$(part)) \
    $(foreach share,0.1 0.2 0.3,negatives+$(share)+0.1 negatives+$(share)+0.2) \
    $(call paired,$(ALPHAS),$(VALUES) $(NEGATIVES)) $(call paired,$(VALUES),$(NEGATIVES)) \
    $(call paired,$(ALPHAS),$(call paired,$(VALUES),$(NEGATIVES)))
  SEEDS := 1 2 3
  TRAINING := --epochs 5 --batch 32 --lr 2e-5
endif

$(if $(GLUE),,$(error give GLUE=FOLDER, which holds CoLA/, MRPC/, STS-B/ and RTE/))
$(if $(BERT),,$(error give BERT=FOLDER, from: hf download google-bert/bert-base-uncased --local-dir FOLDER))
PRETRAINED := $(RUNS)/bert

OPTIONS.alpha = --alpha $2
OPTIONS.negatives = --negatives $2 --beta $3
OPTIONS.serial = --augment $(2:-%=%) --augment-form serial --seed $(seed)
$(foreach part,values keys both,$(eval OPTIONS.$(part) = --augment $(part) --augment-strength $$2 --seed $$(seed)))
options_of = $(call OPTIONS.$(word 1,$1),,$(word 2,$1),$(word 3,$1))
EDITS = $(foreach m,$(subst $(comma), ,$(variant)),$(call options_of,$(subst +, ,$(subst -,+-,$m))))

TASK = gen-task glue --set $(set) --data $(call located,$(GLUE)) --vocabulary $(PRETRAINED)

# A tuned model takes 440 MB, so it is kept only with KEEP=yes.
SWEEPS := tuned
GRID := set variant seed
set := $(SETS)
variant := $(VARIANTS)
seed := $(SEEDS)
NEEDS = $(PRETRAINED)
RUN = $(TASK) | \
  train --from <(edit-model $(PRETRAINED) $(EDITS)) $(TRAINING) --seed $(seed) --log $(RUN_DIR)/losses $(RESUME) | \
  $(if $(KEEP),tee $(RUN_DIR)/model |) eval-risk --held-out --threads 1

include $(RECIPES)sweep.mk

$(PRETRAINED): $(call remember,$(RUNS)/bert-folder,$(call located,$(BERT)))
	edit-model --import $(call located,$(BERT)) -o $@

# The untrained model with a fresh head, and the same with every modification at strength zero.
neutral.ndjson: set := $(firstword $(SETS))
neutral.ndjson: $(PRETRAINED) $(SIZE_STAMP)
	for edits in '' '--alpha 0 --augment both --negatives 0.2 --beta 0'; do \
	  $(TASK) --count 8 | train --from <(edit-model $< $$edits) --steps 0 | eval-risk --held-out --count 8; \
	done >$@

ROWS := tuned neutral
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
