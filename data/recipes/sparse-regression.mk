# Chen, Zhao and Zou, "How Transformers Utilize Multi-Head Attention in In-Context Learning? A Case
# Study on Sparse Linear Regression" (arXiv 2408.04532). docs/sparse-regression.md explains it.
STUDY := sparse-regression
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

DIM := 8
SPARSITY := 1
EXAMPLES := 4
WIDTH := 64
LAYERS := 3
OTHER_LAYERS := 1 2 4
STEPS := 8000
SOFTMAX_LAYERS := 4
SOFTMAX_STEPS := 8000
SEEDS := 1 2 3
PROMPTS := 8192
THEORY := --count 500
ifeq ($(SIZE),smoke)
  WIDTH := 16
  OTHER_LAYERS := 1
  STEPS := 40
  SOFTMAX_LAYERS := 2
  SOFTMAX_STEPS := 4
  SEEDS := 1 2
  PROMPTS := 64
  THEORY := --count 20 --dim 8,16 --examples 32,128
else ifeq ($(SIZE),paper)
  DIM := 16
  SPARSITY := 4
  EXAMPLES := 10
  WIDTH := 256
  LAYERS := 6
  OTHER_LAYERS := 3 4 5
  STEPS := 100000
  SOFTMAX_LAYERS := 6
  SOFTMAX_STEPS := 25000
  SEEDS := 1 2 3 4 5
endif
ZETAS := 0.1 0.2 0.4
# P-probing fits 10 labels in the paper's 16 dimensions. In fewer, 10 labels solve the task from the
# raw inputs alone, so it is also run with the paper's share of labels.
P_QUERIES := $(sort 11 $(shell echo $$((10 * $(DIM) / 16 + 1))))
BLOCK.first := $(shell seq -s , 0 $$(($(DIM) / 2 - 1)))
BLOCK.second := $(shell seq -s , $$(($(DIM) / 2)) $$(($(DIM) - 1)))
TASK := sparse-regression --dim $(DIM) --sparsity $(SPARSITY) --examples $(EXAMPLES) --queries 4 --noise 0.1
SETTINGS := $(call remember,$(RUNS)/settings,$(TASK) $(PROMPTS) $(THEORY))
HELD_OUT := --held-out --count $(PROMPTS)
TUNING := --tune-count $(if $(filter smoke,$(SIZE)),20,2000)
LAYER_DESCENT := bound-check layer-descent $(HELD_OUT) $(if $(filter smoke,$(SIZE)),--tune-count 20)

# $(call runs,VARIANTS,HEADS,LAYERS,ZETAS): the folders of these models, for every seed.
runs = $(foreach v,$1,$(foreach h,$2,$(foreach l,$3,$(foreach z,$4,$(foreach s,$(SEEDS),$(RUNS)/trained/$v_$h_$l_$z_$s)))))
MAIN := $(call runs,plain,8,$(LAYERS),0)
ONE_HEAD := $(call runs,plain,1,$(LAYERS),0)
BY_HEADS := $(call runs,plain,1 2 4 8,$(LAYERS),0)
BY_DEPTH := $(call runs,plain,1 8,$(OTHER_LAYERS),0)
CORRELATED := $(call runs,plain,8,$(LAYERS),$(ZETAS))
CORRELATED_ONE_HEAD := $(call runs,plain,1,$(LAYERS),$(ZETAS))
VARIANTS := $(call runs,mlp softmax,8,$(LAYERS),0)
CONFINED := $(call runs,confined,8,$(LAYERS),0)
PRUNED := $(SEEDS:%=$(RUNS)/pruned/%) $(SEEDS:%=$(RUNS)/fine-tuned/%)

# Models: each run leaves one in its folder, and gives its risk.

SWEEPS := trained pruned fine-tuned softmax
GRID := seed
seed := $(SEEDS)
OUTPUTS := model
KEEP_AND_SCORE = -o $(RUN_DIR)/model && eval-risk $(RUN_DIR)/model $(HELD_OUT)

TRAIN.mlp := --mlp-width $(shell echo $$((4 * $(WIDTH))))
TRAIN.softmax := --attention softmax
TASK.confined := --support $(BLOCK.first)
trained.GRID := variant heads layers zeta seed
trained.variant := plain mlp softmax confined
trained.heads := 1 2 4 8
trained.layers := $(sort $(LAYERS) $(OTHER_LAYERS))
trained.zeta := 0 $(ZETAS)
trained.SKIP = $(filter-out $(BY_HEADS) $(BY_DEPTH) $(CORRELATED) $(CORRELATED_ONE_HEAD) $(VARIANTS) $(CONFINED),$(RUN_DIR))
trained.RUN = gen-task $(TASK) $(TASK.$(variant)) --zeta $(zeta) --seed $(seed) | \
  train --arch linear --width $(WIDTH) --heads $(heads) --layers $(layers) $(TRAIN.$(variant)) \
    --steps $(STEPS) --seed $(seed) --name $(variant) $(RESUME) $(KEEP_AND_SCORE)

# All of the first layer, and the most important head of each later one.
pruned.NEEDS = $(call run_dir,trained,plain 8 $(LAYERS) 0 $(seed))/model
pruned.RUN = eval-risk $(pruned.NEEDS) --mask-each-head --count $(PROMPTS) <(gen-task --like $(pruned.NEEDS) --seed 1) | \
  jq -s 'map(select(.metric == "excess" and .layer > 0)) | group_by(.layer) | {keep: map(max_by(.delta) | "\(.layer).\(.head)")}' | \
  edit-model $(pruned.NEEDS) --config - --name pruned $(KEEP_AND_SCORE)

fine-tuned.NEEDS = $(call run_dir,pruned,$(seed))/model
fine-tuned.RUN = gen-task --like $(fine-tuned.NEEDS) --split train --seed 10$(seed) | \
  train --from $(fine-tuned.NEEDS) --steps $$(($(STEPS) / 4)) --lr 0.001 --seed $(seed) --name fine-tuned $(RESUME) $(KEEP_AND_SCORE)

# An encoder with softmax and MLPs, as the paper's is recalled to be. With Adam and the steps above, softmax hardly beats ridge.
# These settings come from a few trials on another seed, which were judged by their risk alone.
SOFTMAX_TRAINING := --optimizer muon --muon-lr 0.01 --lr 0.003 --weight-decay 0.02 --warmup 100 --schedule linear --batch 256
softmax.GRID := heads seed
softmax.heads := 1 8
softmax.RUN = gen-task $(TASK) --seed $(seed) | \
  train --arch linear --attention softmax --width $(WIDTH) --mlp-width $$((2 * $(WIDTH))) --heads $(heads) --layers $(SOFTMAX_LAYERS) \
    $(SOFTMAX_TRAINING) --steps $(SOFTMAX_STEPS) --seed $(seed) --name encoder $(RESUME) -o $(RUN_DIR)/model && \
  eval-risk $(RUN_DIR)/model $(HELD_OUT) $(TUNING) --mask-each-head --baseline ridge --baseline lasso && $(LAYER_DESCENT) $(RUN_DIR)/model

include $(RECIPES)sweep.mk

# Measurements of one model

$(RUNS)/%/importance: $(RUNS)/%/model
	eval-risk $< $(HELD_OUT) --mask-each-head -o $@

$(RUNS)/%/blocks: $(RUNS)/%/model
	for block in first=$(BLOCK.first) second=$(BLOCK.second); do \
	  gen-task --like $< --support $${block#*=} --count $(PROMPTS) | eval-risk $< - --mask-each-head --tag block=$${block%=*}; \
	done >$@

$(RUNS)/%/layers: $(RUNS)/%/model
	probe $< $(HELD_OUT) --tokens query --target y_clean --target rhat-x -o $@

$(RUNS)/%/p-probing: $(RUNS)/%/model
	for queries in $(P_QUERIES); do \
	  gen-task --like $< --queries $$queries --count $(PROMPTS) | probe $< - --p-probing; \
	done >$@

$(RUNS)/%/descents: $(RUNS)/%/model
	$(LAYER_DESCENT) $< -o $@

$(RUNS)/%/coordinates: $(RUNS)/%/model
	attn-dump $< $(HELD_OUT) --layer 0 --coordinates -o $@

# The trained models on other numbers of examples, and on other noise.
SHIFTS := $(foreach halves,$(if $(filter smoke,$(SIZE)),2 4,1 2 3 4 6),examples=$(shell echo $$(($(halves) * $(EXAMPLES) / 2)))) \
  $(addprefix noise=,$(if $(filter smoke,$(SIZE)),0.8,0 0.2 0.4 0.8))
$(RUNS)/shifts: $(addsuffix /model,$(MAIN) $(ONE_HEAD)) $(SETTINGS)
	for shift in $(SHIFTS); do \
	  gen-task --like $< --$$shift --count $(PROMPTS) | \
	    eval-risk $(filter %/model,$^) - $(TUNING) $(foreach b,ridge lasso pre-gd:rate=auto bayes,--baseline $b); \
	done >$@

# Measurements that need no training

$(RUNS)/baselines: $(SETTINGS)
	gen-task $(TASK) --split test --count $(PROMPTS) | eval-risk $(TUNING) -o $@ \
	  $(foreach b,zero ols ridge lasso soft gd:rate=auto pre-gd:rate=auto bayes,--baseline $b)

# Six settings of d = 16, s = 4, as PRIOR_EXAMPLES_NOISE_ZETA.
ALGORITHMS := $(patsubst %,$(RUNS)/%.algorithms,gauss_10_0.1_0 sign_10_0.1_0 sign_64_0.1_0 sign_64_0.5_0 sign_64_0.1_0.4 gauss_64_0.1_0)
part = $(word $1,$(subst _, ,$*))
algorithm_prompts = gen-task sparse-regression --prior $(call part,1) --examples $(call part,2) --noise $(call part,3) \
  --zeta $(call part,4) --queries 16 --split test --count $(PROMPTS)
$(RUNS)/%.algorithms: $(SETTINGS)
	$(algorithm_prompts) | eval-risk $(TUNING) --median --tag setting=$* -o $@ \
	  $(foreach b,ols ridge lasso soft gd:rate=auto pre-gd:rate=auto gd:steps=4 pre-gd:steps=4,--baseline $b)

# Tuning stops at 4,096 steps, which in two of them is too few for pre-GD. Here the steps are chosen on other prompts, up to 2^30.
UNCAPPED := $(patsubst %,$(RUNS)/%.uncapped,sign_64_0.1_0.4 gauss_64_0.1_0)
$(RUNS)/%.uncapped: $(SETTINGS)
	steps=$$($(algorithm_prompts) --split train --count $(lastword $(TUNING)) | \
	  eval-risk $$(for k in {12..30}; do echo --baseline pre-gd:rate=auto,steps=$$((1 << k)); done) | \
	  jq -s 'map(select(.metric == "excess")) | min_by(.value).steps'); \
	$(algorithm_prompts) | eval-risk --baseline pre-gd:rate=auto,steps=$$steps --tag setting=$* -o $@

$(RUNS)/%.descent: $(SETTINGS)
	$(algorithm_prompts) | eval-risk $(TUNING) --baseline ols --baseline ridge --baseline lasso --baseline soft -o $@ \
	  $(foreach t,1 2 4 8 16 32 64 128 256 1024,$(foreach b,gd pre-gd,--baseline $b:rate=auto,steps=$t))

$(RUNS)/theory: $(SETTINGS)
	{ for model in gd pre-gd; do gen-model $$model | bound-check construction $(HELD_OUT); done; \
	  bound-check pre-gd-bound $(THEORY); \
	  bound-check gd-bound $(THEORY); \
	  for formula in corrected published; do \
	    gen-task sparse-regression --count 256 | bound-check softmax-limit --eps 0.001 --formula $$formula; \
	  done; } >$@

# Rows

ROWS := risk importance blocks layers descents shifts p-probing coordinates algorithms uncapped descent theory
risk.ndjson: $(patsubst %,%/rows.ndjson,$(VARIANTS) $(BY_HEADS) $(BY_DEPTH) $(PRUNED)) $(RUNS)/baselines
importance.ndjson: $(patsubst %,%/importance,$(MAIN) $(CORRELATED) $(VARIANTS))
blocks.ndjson: $(MAIN:=/blocks)
layers.ndjson: $(patsubst %,%/layers,$(MAIN) $(ONE_HEAD) $(PRUNED))
p-probing.ndjson: $(patsubst %,%/p-probing,$(MAIN) $(ONE_HEAD) $(CORRELATED) $(CORRELATED_ONE_HEAD))
descents.ndjson: $(addsuffix /descents,$(MAIN) $(ONE_HEAD))
shifts.ndjson: $(RUNS)/shifts
coordinates.ndjson: $(patsubst %,%/coordinates,$(MAIN) $(CONFINED))
algorithms.ndjson: $(ALGORITHMS)
uncapped.ndjson: $(UNCAPPED)
descent.ndjson: $(RUNS)/sign_64_0.5_0.descent
theory.ndjson: $(RUNS)/theory
$(ROWS:=.ndjson): $(SIZE_STAMP)
	cat $(filter $(RUNS)/%,$^) >$@
ROWS += softmax

JQ_ARGUMENTS := --argjson layers $(LAYERS)
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
