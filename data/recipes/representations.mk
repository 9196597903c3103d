# Guo et al., "How Do Transformers Learn In-Context Beyond Simple Functions?" (arXiv 2310.10616).
# docs/representations.md explains it.
STUDY := representations
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

DIM := 4
EXAMPLES := 11
LEAK := 0.1
MAIN := --layers 6 --heads 4 --width 32
MAIN_STEPS := 30000
OTHER := --layers 4 --heads 2 --width 32
OTHER_STEPS := 4000
PASTE_STEPS := 2000
OPTIMISER := --batch 32 --lr 0.003
CHECKPOINTS := 0,100,200,400,800,1600,3200,6400,12800
SWEPT := noise-0 noise-0.5 depth-1 depth-4 features-2 features-8
SEEDS := 1 2 3
PROMPTS := 8192
ifeq ($(SIZE),smoke)
  MAIN := --layers 2 --heads 1 --width 8
  OTHER := $(MAIN)
  MAIN_STEPS := 8
  OTHER_STEPS := 8
  PASTE_STEPS := 4
  CHECKPOINTS := 0,4
  SWEPT := noise-0 depth-1 depth-4 features-8
  SEEDS := 1
  PROMPTS := 64
else ifeq ($(SIZE),paper)
  DIM := 20
  EXAMPLES := 40
  LEAK := 0.01
  MAIN := --layers 12 --heads 8 --width 256
  OTHER := $(MAIN)
  MAIN_STEPS := 300000
  OTHER_STEPS := $(MAIN_STEPS)
  PASTE_STEPS := 100000
  OPTIMISER := --batch 64 --lr 0.0001
  CHECKPOINTS := 0,1000,2000,4000,8000,16000,32000,64000,128000
  SWEPT := noise-0 noise-0.5 $(addprefix depth-,1 3 4 5 15) $(addprefix features-,5 80 320) mixture-6
endif

GPT2 := --arch gpt2 --activation relu
HELD_OUT := --held-out --count $(PROMPTS) --threads 1
BASELINES := $(foreach b,bayes feature-ols raw-ridge,--baseline $b) --tune-count $(if $(filter smoke,$(SIZE)),20,1000)
PROBED := --target features --baseline bayes

# A setting OPTION-VALUE changes that option of the task.
TASK = $(if $(filter dynamics,$(setting)),dynamics,representation) --config <(echo '{"features": $(DIM), "leak": $(LEAK)}') \
  --dim $(DIM) --examples $(EXAMPLES) $(if $(findstring -,$(setting)),--$(subst -, ,$(setting)))
LAYOUT = $(if $(filter dynamics,$(setting)),,--label-token apart)
# A mixture is no easier than one network, so it gets the main model and its steps.
IS_MIXTURE = $(filter mixture-%,$(setting))
SIZES = $(if $(filter tiny,$(setting)),--layers 2 --heads 1 --width 8,$(if $(IS_MIXTURE),$(MAIN),$(OTHER)))
STEPS = $(if $(IS_MIXTURE),$(MAIN_STEPS),$(OTHER_STEPS))
# The finite set is as many prompts as 8 steps take.
FINITE = $(filter finite,$(setting))
BATCH := $(word 2,$(OPTIMISER))
PROBE.dynamics := --target x:lag=1 --target x:lag=2 --target features:lag=1
PROBE.mixture-3 := --tokens x --where network=0 $(foreach k,0 1 2,--target all_features:index=$k --baseline feature-ridge:penalty=0.01,network=$k)
MODEL = $(RUN_DIR)/model

SWEEPS := main settings pasted shifts
seed := $(SEEDS)

# The checkpoints are scored and probed as they stream out of train; the last is the model.
main.GRID := seed
main.OUTPUTS := model emitted
main.RUN = gen-task $(TASK) --seed $(seed) | \
  train $(GPT2) $(LAYOUT) $(MAIN) $(OPTIMISER) --steps $(MAIN_STEPS) --emit-at $(CHECKPOINTS) --seed $(seed) $(RESUME) | \
  tee $(RUN_DIR)/emitted | probe $(HELD_OUT) $(PROBED) && eval-risk $(RUN_DIR)/emitted $(HELD_OUT) $(BASELINES) && \
  edit-model $(RUN_DIR)/checkpoint -o $(MODEL) && probe $(MODEL) $(HELD_OUT) $(PROBED) --by-position --control=false

settings.GRID := setting seed
settings.setting := base $(SWEPT) activation-tanh mixture-3 dynamics tiny finite
settings.RUN = gen-task $(TASK) --seed $(seed) $(if $(FINITE),--count $$((8 * $(BATCH)))) | \
  train $(GPT2) $(LAYOUT) $(SIZES) $(OPTIMISER) --steps $(STEPS) $(if $(FINITE),--epochs $(OTHER_STEPS)) \
    --seed $(seed) $(RESUME) -o $(MODEL) && \
  eval-risk $(MODEL) $(HELD_OUT) $(BASELINES) && probe $(MODEL) $(HELD_OUT) $(PROBED) $(PROBE.$(setting))

# Pasting cuts where the probe for the features on y tokens is lowest, and keeps at least one layer.
TRAINED = $(call run_dir,main,$(seed))
CUT = $$(jq -s 'map(select(.kind == "probe" and .step == $(MAIN_STEPS) and .method == "model" and .tokens == "y" and .target == "features" \
  and .metric == "relative_error" and .position == null and .layer < .model.layers)) | min_by(.value).layer' $(TRAINED)/rows.ndjson)
# $(call under,COMMAND THAT WRITES A MODEL,EMBEDDING,FURTHER NEW PARAMETERS): options for train.
under = --from <($1 | edit-model --cut $(CUT) --embedding $2 --seed $(seed)) --freeze '!(embed.*|positions.*$3)'
START.linear = $(call under,cat $(TRAINED)/model,linear)
START.copy = $(call under,cat $(TRAINED)/model,copy)
START.transformer = $(call under,cat $(TRAINED)/model,transformer,|blocks.0.*)
START.random = $(call under,cat-records $(TRAINED)/emitted --count 1,transformer,|blocks.0.*)
START.alone = $(GPT2) --label-token apart --layers 1 $(wordlist 3,6,$(MAIN))
pasted.GRID := embedding seed
pasted.embedding := linear copy transformer random alone
pasted.NEEDS = $(TRAINED)/model
pasted.RUN = gen-task linear-regression --sphere --dim $(DIM) --examples $(EXAMPLES) --noise 0.1 --seed $(seed) | \
  train $(START.$(embedding)) $(OPTIMISER) --steps $(PASTE_STEPS) --seed $(seed) $(RESUME) | eval-risk $(HELD_OUT) --baseline bayes

# The main model on representations that it has not seen.
SHIFT.unseen := --world-seed 1
SHIFT.tanh := --activation tanh
SHIFT.abs := --activation abs
shifts.GRID := shift seed
shifts.shift := unseen tanh abs
shifts.NEEDS = $(TRAINED)/model
shifts.RUN = gen-task --like $(shifts.NEEDS) $(SHIFT.$(shift)) --count $(PROMPTS) | eval-risk $(shifts.NEEDS) - $(BASELINES)

include $(RECIPES)sweep.mk

SMALL_DECODER := gen-model ridge-decoder --dim 3 --features 4 --examples 9
DECODED := --held-out --count $(if $(filter smoke,$(SIZE)),8,256)
decoders.ndjson: $(SIZE_STAMP) $(RECIPES)$(STUDY).mk
	{ $(if $(filter smoke,$(SIZE)),,gen-model ridge-decoder --name published-sizes;) \
	  gen-model ridge-decoder --task dynamics --dim 2 --features 4 --examples 11 --scale 0.2 --name dynamics; \
	  for steps in 4 16 64 256 1024; do $(SMALL_DECODER) --lambda 1 --steps $$steps --name by-steps; done; } | \
	  bound-check ridge-decoder $(DECODED) >$@
	$(SMALL_DECODER) --steps 3 | probe --held-out --count 256 --target features --control=false >>$@

ROWS := $(SWEEPS) decoders
JQ_ARGUMENTS := --argjson last $(EXAMPLES)
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
