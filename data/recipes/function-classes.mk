# Garg et al., "What Can Transformers Learn In-Context?" (arXiv 2208.01066), and the linear
# transformers of Ahn et al. (arXiv 2306.00297). docs/function-classes.md explains it.
STUDY := function-classes
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

DIM := 5
SPARSE_DIM := 10
LONG_EXAMPLES := 20
# A read-in that is trained this narrow and this fast stalls with some input coordinates unlearned.
GPT2 := --layers 4 --heads 2 --width 32 --batch 32 --lr 0.003 --freeze 'embed.*'
MAIN_STEPS := 20000
FAST_STEPS := 2000
OTHER_STEPS := 3000
POOLS := 16 1024
SEEDS := 1 2 3
OTHER_SEEDS := 1 2
PROMPTS := 4096
# For the classes whose baselines fit a network or a forest at each position.
FEW_PROMPTS := 256
CURVE_DIM := 20
AHN := --batch 4000 --steps 10000
AHN_STEPS := [1, 1000, 5000, 9900]
AHN_PROMPTS := 200000
ONE_LAYER_STEPS := 1000
# $(call CURRICULUM,TASK). Only the runs that test it have one, except at the paper's size.
CURRICULUM = --curriculum 8000 --grow-dim 1,1 --grow-examples 2,2
GROWTH := without
OTHER_GROWTH := with
ifeq ($(SIZE),smoke)
  DIM := 3
  SPARSE_DIM := 4
  LONG_EXAMPLES := 4
  GPT2 := --layers 1 --heads 1 --width 8 --batch 8
  MAIN_STEPS := 8
  FAST_STEPS := 2
  OTHER_STEPS := 8
  POOLS := 4
  SEEDS := 1
  OTHER_SEEDS := 1
  PROMPTS := 64
  FEW_PROMPTS := 8
  CURVE_DIM := 6
  AHN := --batch 32 --steps 4
  AHN_STEPS := [1, 2, 3, 4]
  AHN_PROMPTS := 64
  ONE_LAYER_STEPS := 2
  CURRICULUM := --curriculum 16 --grow-dim 2,1 --grow-examples 2,2
else ifeq ($(SIZE),paper)
  DIM := 20
  SPARSE_DIM := 20
  LONG_EXAMPLES := 100
  GPT2 := --layers 12 --heads 8 --width 256 --batch 64 --lr 0.0001 --betas 0.9,0.999 --warmup 0 --schedule constant --clip 0
  MAIN_STEPS := 500001
  OTHER_STEPS := $(MAIN_STEPS)
  POOLS := 100 1000 10000 100000
  FEW_PROMPTS := 1280
  # Every 2,000 steps of 64 prompts.
  CURRICULUM = --curriculum 128000 --grow-dim 5,1 --grow-examples $(if $(filter relu-% %-tree,$1),25$(comma)5,10$(comma)2)
  GROWTH := with
  OTHER_GROWTH := without
endif
twice = $(shell echo $$((2 * $1)))
EXAMPLES := $(call twice,$(DIM))

TASK.linear := linear-regression --dim $(DIM) --examples $(EXAMPLES)
TASK.sparse := sparse-regression --dim $(SPARSE_DIM) --examples $(EXAMPLES) --sparsity 3 --noise 0
TASK.classification := linear-classification --dim $(DIM) --examples $(EXAMPLES)
TASK.quadratic := quadratic-regression --dim $(DIM) --examples $(EXAMPLES)
TASK.relu := relu-regression --dim $(DIM) --examples $(LONG_EXAMPLES)
TASK.tree := decision-tree --dim $(DIM) --examples $(LONG_EXAMPLES)
baselines = $(foreach b,$1,--baseline $b)
USUAL := $(call baselines,ols knn averaging)
BASELINES.sparse := $(USUAL) --baseline lasso:lambda=0.01
BASELINES.classification := $(USUAL)
BASELINES.quadratic := $(USUAL) --baseline bayes
BASELINES.relu := $(USUAL) --baseline relu-net
BASELINES.tree := $(USUAL) $(call baselines,tree tree:signs=true boosted-trees)

MODEL = $(RUN_DIR)/model
# $(call trained,TASK,SIZES,STEPS). A curriculum's first prompts are short, so the context is named.
trained = gen-task $1 $(if $(filter with,$(or $(growth),$(GROWTH))),$(call CURRICULUM,$1)) --seed $(seed) | train --arch gpt2 $2 --steps $3 --context $(call twice,($(word 5,$1) + 1)) \
  --seed $(seed) $(RESUME) -o $(MODEL)
score = eval-risk --threads 1

SWEEPS := curves linear fast ahn shifts baselines pools curriculum classes
seed := $(SEEDS)

curves.GRID := noise
curves.noise := 0 1
curves.RUN = gen-task linear-regression --dim $(CURVE_DIM) --examples $(call twice,$(CURVE_DIM)) --noise $(noise) --count $(PROMPTS) | \
  $(score) $(call baselines,ols averaging) --at all --median

linear.GRID := seed
linear.OUTPUTS := model
linear.RUN = $(call trained,$(TASK.linear),$(GPT2),$(MAIN_STEPS)) && $(score) $(MODEL) --held-out --count $(PROMPTS) $(USUAL)

# The default model above stalls for some seeds, and rounding decides which. This one does not. Its recipe is not for d = 20.
fast.GRID := seed
fast.RUN = gen-task linear-regression --dim 5 --examples 10 --seed $(seed) | \
  train --arch gpt2 --recipe fast --steps $(FAST_STEPS) --seed $(seed) $(RESUME) | $(score) --held-out --count $(PROMPTS)

# A shift NAME-VALUE is that option. Those of the query are scored once for each number of examples.
QUERY_COUNTS.quadrants = $$(seq $(EXAMPLES))
QUERY_COUNTS.overlap = $$(seq $(EXAMPLES))
QUERY_COUNTS.orthogonal = $$(seq $$(($(DIM) - 1)))
SHIFT = $(if $(findstring _,$(shift)),--$(subst _, ,$(shift)),--shift $(shift))
shifts.GRID := shift seed
shifts.shift := quadrants orthogonal overlap subspace skewed noise_1 \
  $(foreach what,input weight,$(addprefix $(what)-scale_,$(if $(filter smoke,$(SIZE)),2,0.333 0.5 2 3)))
shifts.NEEDS = $(call run_dir,linear,$(seed))/model
shifts.RUN = for k in $(or $(QUERY_COUNTS.$(shift)),$(EXAMPLES)); do \
  gen-task --like $(shifts.NEEDS) $(SHIFT) --examples $$k --count $(shell echo $$(($(PROMPTS) / 4))); done | \
  $(score) $(shifts.NEEDS) - $(call baselines,ols zero)

# The baselines are scored once, on the prompts that --held-out gives the models.
class := sparse classification quadratic relu tree
classes.GRID := class seed
classes.seed := $(OTHER_SEEDS)
classes.RUN = $(call trained,$(TASK.$(class)),$(GPT2) $(if $(filter classification,$(class)),--loss cross-entropy),$(OTHER_STEPS)) && \
  $(score) $(MODEL) --held-out --count $(FEW_PROMPTS)
baselines.GRID := class
baselines.RUN = gen-task $(TASK.$(class)) --split test --count $(FEW_PROMPTS) | $(score) $(BASELINES.$(class)) --at all

# Each model is scored on its pool, and on fresh functions.
pools.GRID := pool seed
pools.pool := $(POOLS) 0
pools.seed := $(OTHER_SEEDS)
pools.RUN = $(call trained,$(TASK.linear) --pool $(pool),$(GPT2),$(OTHER_STEPS)) && \
  for size in $(sort $(pool) 0); do gen-task --like $(MODEL) --pool $$size --count $(PROMPTS); done | $(score) $(MODEL) - --at queries

# The twin of the model with no pool.
curriculum.GRID := growth seed
curriculum.growth := $(OTHER_GROWTH)
curriculum.seed := $(OTHER_SEEDS)
curriculum.RUN = $(call trained,$(TASK.linear),$(GPT2),$(OTHER_STEPS)) && \
  $(score) $(MODEL) --held-out --count $(PROMPTS) --at queries

# Three layers have the published settings; --init-scale turns our 0.02 into their 1e-4.
LSA.3 := $(AHN) --lr 0.001 --betas 0.9,0.9 --clip 1000 --warmup 0 --schedule constant --init-scale 0.005
LSA.1 := --steps $(ONE_LAYER_STEPS)
ahn.GRID := layers seed
ahn.layers := 1 3
ahn.RUN = gen-task linear-regression --dim 5 --examples 20 --seed $(seed) | \
  train --arch lsa --params block --layers $(layers) $(LSA.$(layers)) --log $(RUN_DIR)/losses --log-every 1 --seed $(seed) $(RESUME) | \
  $(score) --held-out --count $(AHN_PROMPTS) && jq -c 'select(.model.layers == 3) | {kind, step, loss}' $(RUN_DIR)/losses

include $(RECIPES)sweep.mk

constructions.ndjson: $(SIZE_STAMP) $(RECIPES)$(STUDY).mk
	gen-model gd --dim 5 --steps 1 | bound-check construction --held-out --count $(PROMPTS) >$@
	gen-model regression-optimum --dim 5 --examples 20 | $(score) --held-out --count $(AHN_PROMPTS) >>$@

ROWS := $(SWEEPS) constructions
JQ_ARGUMENTS := --argjson ahn_steps '$(AHN_STEPS)'
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
