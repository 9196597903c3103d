# How learning in context arrives in training, and what it competes with. docs/induction.md explains it.
STUDY := induction
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

SEEDS := 1 2 3 4 5
PHASE_SEEDS := 1 2 3 4 5 6 7 8 9 10
PROMPTS := 1024
WIDTH := 32
PHASE := --steps 500 --emit-every 10
CHAINS := --states 3 --length 65
NGRAMS := --steps 2400 --emit-every 200 --emit-at 1,2,3,5,7,10,15,20,30,40,50,70,100,140,300,500
ITEMS := --dim 16 --label-count 8
CLASSES := 16 64 256 1024 4096
BURSTY := --mlp-width 64 --batch 64 --steps 1000
FUNCTIONS := --dim 4 --examples 8 --noise 0.5
POOLS := 1 4 16 64 256 1024 4096
# The pools at which the two sides of the threshold are judged.
SMALL_POOL := 4
LARGE_POOL := 256
# A label's token repeats its input, which saves a small model the slow step of pairing them.
GPT2 := --label-token with-input --layers 3 --width 32 --mlp-width 64 --batch 32 --lr 0.003 --steps 10000
ifeq ($(SIZE),smoke)
  SEEDS := 1
  PHASE_SEEDS := 1
  PROMPTS := 32
  WIDTH := 8
  PHASE := --steps 4 --emit-every 2
  CHAINS := --states 3 --length 9
  NGRAMS := --steps 4 --emit-every 2
  CLASSES := 16 32
  BURSTY := --mlp-width 8 --batch 4 --steps 2
  POOLS := 2 8
  SMALL_POOL := 2
  LARGE_POOL := 8
  GPT2 := --layers 1 --width 8 --batch 4 --steps 2
else ifeq ($(SIZE),paper)
  PROMPTS := 4096
  WIDTH := 128
  PHASE := --steps 2000 --emit-every 10
  CHAINS := --states 3 --length 101
  NGRAMS := --steps 40000 --emit-every 1000 --emit-at 1,2,3,5,7,10,15,20,30,40,50,70,100,140,200,300,500,700
  ITEMS := --dim 63 --label-count 32
  CLASSES := 64 128 256 512 1024 2048
  BURSTY := --mlp-width 128 --batch 128 --steps 50000
  FUNCTIONS := --dim 8 --examples 15 --noise 0.5
  POOLS := 1 4 16 64 256 1024 4096 16384 65536 262144 1048576
  SMALL_POOL := 16
  LARGE_POOL := 65536
  GPT2 := --layers 8 --width 128 --batch 256 --lr 0.001 --warmup-share 0.5 --schedule linear --steps 500000
endif

MODELS = $(RUN_DIR)/models
# A constant rate, so that the timing of a change is not that of a schedule.
train_llama = train --arch llama --init unit --width $(WIDTH) --lr $(if $(filter paper,$(SIZE)),0.001,0.003) \
  --betas 0.9,0.999 --warmup 0 --schedule constant --clip 0 --seed $(seed) $(RESUME) -o $(MODELS)
score = eval-risk $(MODELS) --threads 1
# $(call keep,CONDITION): those rows, without the long fields that the sweep's tags stand for.
keep = jq -c 'select($1) | . + (.task | {test} | del(.[] | nulls)) | del(.task, .model)'

SWEEPS := phase ngrams bursty diversity
seed := $(SEEDS)

# The heads are scored on a cycle that is written twice.
PERIOD := 10
BEST_HEADS := map(select(.quantity != "duplicate_token")) | group_by(.step, .quantity)[] | max_by(.value) | \
  {kind: "head_score", metric: .quantity, step, value}
phase.GRID := layers seed
phase.layers := 1 2
phase.seed := $(PHASE_SEEDS)
phase.RUN = gen-task induction --seed $(seed) | $(train_llama) --layers $(layers) --heads 1 --mlp-width 0 --batch 32 $(PHASE) && \
  $(score) --held-out --count 256 | $(call keep,.metric == "accuracy") && \
  gen-task induction --length $$((2 * $(PERIOD))) --min-period $(PERIOD) --max-period $(PERIOD) --split test --count 32 | \
  attn-dump - $(MODELS) --head-scores --threads 1 | jq -sc '$(BEST_HEADS)'

# With a huge pseudocount, the counts are nothing and the rule is uniform.
ngrams.GRID := order seed
ngrams.order := 1 2
ngrams.RUN = gen-task markov-tokens $(CHAINS) --order $(order) --seed $(seed) | \
  $(train_llama) --layers 2 --heads $(order) --mlp-width 0 --batch 32 $(NGRAMS) && \
  $(score) --held-out --count 256 $(addprefix --distance-to ,unigram:pseudocount=1e100 unigram bigram bayes) | $(call keep,.metric == "kl")

DATA.independent := --bursty-share 0
DATA.b1 := --burstiness 1
DATA.b2 := --burstiness 2
DATA.b4 := --burstiness 4
DATA.noisy := --noise 0.5
DATA.zipf := --zipf 1
# Every model meets the same in-context test. The in-weights test leaves out contexts that have the query's class.
bursty.GRID := data classes seed
bursty.data := independent b1 b2 b4 noisy zipf
bursty.classes := $(CLASSES)
bursty.RUN = gen-task bursty $(ITEMS) --classes $(classes) $(DATA.$(data)) --seed $(seed) --world-seed $(seed) | \
  $(train_llama) --layers 2 --heads 1 --activation gelu $(BURSTY) && { \
  gen-task --like $(MODELS) --test in-context --burstiness 2 --noise 0.1 --count $(PROMPTS) | $(score) - && \
  gen-task --like $(MODELS) --test in-weights --count $(PROMPTS) | $(score) - --where matches=0; } | $(call keep,.metric == "accuracy")

# bayes:of=trained is the posterior over the model's pool, and ridge that over all functions.
diversity.GRID := pool seed
diversity.pool := $(POOLS)
diversity.RUN = gen-task linear-regression $(FUNCTIONS) --pool $(pool) --seed $(seed) --world-seed $(seed) | \
  train --arch gpt2 $(GPT2) --seed $(seed) $(RESUME) -o $(MODELS) && \
  for size in $(pool) 0; do gen-task --like $(MODELS) --pool $$size --count $$((4 * $(PROMPTS))); done | \
  $(score) - --at queries $(foreach rule,bayes:of=trained $(RIDGE),--baseline $(rule) --distance-to $(rule)) | \
  jq -c 'select(.metric != "mse") | .functions = (if .task.pool == 0 then "new" else "trained" end) | .dim = .task.dim | del(.task, .model)'
# The penalty on the mean loss that makes ridge the posterior: the noise's variance over the examples.
RIDGE := ridge:lambda=$(shell jq -n '$(word 6,$(FUNCTIONS)) * $(word 6,$(FUNCTIONS)) / $(word 4,$(FUNCTIONS))')

include $(RECIPES)sweep.mk

ROWS := $(SWEEPS)
JQ_ARGUMENTS := --argjson small_pool $(SMALL_POOL) --argjson large_pool $(LARGE_POOL)
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
