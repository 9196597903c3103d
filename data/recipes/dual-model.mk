# Ren and Liu, "Towards Understanding How Transformers Learn In-context Through a Representation
# Learning Lens" (arXiv 2310.13220). docs/dual-model.md explains it.
STUDY := dual-model
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

# The sweep `gpt2` is our own question, and no part of the paper's size.
SWEEPS := layer gpt2 ranks
STEPS := 1500
CURVE_POINTS := 6
LAYER = --arch attention --warmup 0 $(if $(filter exponential,$(family)),--batch 16)
GPT2 := --arch gpt2 --width 24 --batch 32 --lr 0.005 --warmup 100
GPT2_SIZES := --dim 2 --examples 10
FAMILIES := linear trigonometric exponential
SEEDS := 1 2 3
PROMPTS := 4096
ALPHAS := -0.8 -0.5 -0.2 -0.1 0 0.1 0.2 0.5 0.8
SINGLE := regularised values keys negatives
COMBINED := regularised+values regularised+negatives values+negatives regularised+values+negatives
FORMS := regularised-dual values-serial negatives-dual
ifeq ($(SIZE),smoke)
  STEPS := 4
  CURVE_POINTS := 2
  FAMILIES := trigonometric
  SEEDS := 1
  PROMPTS := 8
  ALPHAS := -0.1 0 0.1
  SINGLE := regularised values
  COMBINED := regularised+values
  FORMS :=
  FEWER_DRAWS := --draws 20 --features 12,120
  FEWER_TRIALS := --trials 20 --population 20 --examples 16,256
else ifeq ($(SIZE),paper)
  STEPS := 102400
  CURVE_POINTS := 20
  LAYER := --arch attention --features 1200 --optimizer sgd --lr 0.003 --batch 1 --warmup 0 --schedule constant
  SWEEPS := layer ranks
  JQ_ARGUMENTS := --argjson gpt2_rows null
  SEEDS := 1 2 3 4 5
endif

FLAGS.regularised := --alpha -0.1
FLAGS.regularised-dual := --alpha 0.5 --alpha-form dual
FLAGS.values := --augment values
FLAGS.values-serial := --augment values --augment-form serial
FLAGS.keys := --augment keys
FLAGS.negatives := --negatives 0.2 --beta 0.1
FLAGS.negatives-dual := $(FLAGS.negatives) --negatives-form dual
HELD_OUT := --held-out --count $(PROMPTS) --threads 1

# Runs of one seed share the map, the prompts and the starting weights, so their errors are paired.
# $(call curve,OPTIONS OF THE TASK,OPTIONS OF THE MODEL)
curve = gen-task $(family)-map --map $(map) $1 --seed $(seed) --world-seed $(seed) | \
  train $2 $(foreach v,$(subst +, ,$(variant)),$(FLAGS.$v)) --steps $(STEPS) \
    --emit-every $$(($(STEPS) / $(CURVE_POINTS))) --seed $(seed) $(RESUME) | \
  eval-risk $(HELD_OUT) --baseline zero | jq -c 'select(.examples == .task.examples)'

GRID := family map variant seed
family := $(FAMILIES)
map := fixed fresh
seed := $(SEEDS)

# The dual form of the negatives needs every token's scores, which is slow on 511 examples.
layer.variant := plain $(SINGLE) $(FORMS) $(COMBINED)
layer.SKIP = $(if $(filter paper,$(SIZE)),,$(filter-out linear_%,$(filter %_negatives-dual,$(family)_$(variant))))
layer.RUN = $(call curve,,$(LAYER))

gpt2.variant := plain $(SINGLE) $(COMBINED)
gpt2.RUN = $(call curve,$(GPT2_SIZES),$(GPT2))

ranks.GRID := map alpha seed
ranks.alpha := $(ALPHAS)
ranks.RUN = gen-task linear-map --map $(map) --seed $(seed) --world-seed $(seed) | \
  train $(LAYER) --alpha $(alpha) --steps $(STEPS) --seed $(seed) $(RESUME) -o $(RUN_DIR)/model && \
  eval-risk $(RUN_DIR)/model $(HELD_OUT) --baseline zero && attn-dump $(RUN_DIR)/model $(HELD_OUT) --effective-rank

include $(RECIPES)sweep.mk

# The identity holds for any weights, so short training does.
trained = gen-task $1 | train $2 --steps $(if $(filter paper,$(SIZE)),1500,$(STEPS)) --batch 32
DUAL_FORMS := --alpha 0.3 --alpha-form dual --augment both $(FLAGS.negatives-dual)
duals.ndjson: $(SIZE_STAMP) $(RECIPES)$(STUDY).mk
	{ for family in $(FAMILIES); do $(call trained,$$family-map --map fixed,--arch attention --name $$family) -o $$family.model; \
	    cat $$family.model; edit-model $$family.model --features 1200 --name "$$family, 1200 features"; done; } | \
	  bound-check dual-model --held-out --count 4 --by-step >$@
	{ $(call trained,linear-map,--arch attention --layers 3 --skip --mlp-width 24 --name 'three blocks with skips'); \
	  $(call trained,linear-map,--arch attention $(DUAL_FORMS) --name 'all three modifications'); \
	  $(call trained,linear-map --dim 2 --examples 10,--arch gpt2 --width 24 --name gpt2); } | bound-check dual-model --held-out >>$@

features.ndjson: $(SIZE_STAMP)
	for gain in 0.5 1 2; do bound-check random-features --gain $$gain $(FEWER_DRAWS); done >$@

bounds.ndjson: $(SIZE_STAMP)
	for negatives in 0 1 4 16; do bound-check dual-generalisation --negatives $$negatives $(FEWER_TRIALS); done >$@

ROWS := $(SWEEPS) duals features bounds
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
