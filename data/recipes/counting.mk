# Behrens, Biggio and Zdeborova, "Counting in Small Transformers" (arXiv 2407.11542).
# docs/counting.md explains it.
STUDY := counting
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

MIXERS := bos+sftm bos dot dot+sftm lin lin+sftm
FULL_STEPS := 156500
SEEDS := 1 2 3 4 5
CELLS := 32x1 32x4 8x32 32x32
SIDES := 1 2 4 8 16 32 64
PHASE_STEPS := 20000
PHASE_SEEDS := 1
VARIANT_CELLS := 32x4 8x32
VARIANT_STEPS := 10000
FEW_SEEDS := 1 2
WIDE_STEPS := 80000
PROMPTS := 3000
MIXTURE_GRID := 50
ifeq ($(SIZE),smoke)
  FULL_STEPS := 20
  SEEDS := 1
  SIDES := 32
  PHASE_STEPS := 20
  VARIANT_CELLS := 8x32
  VARIANT_STEPS := 5
  variants.mixer := bos+sftm lin
  FEW_SEEDS := 1
  WIDE_STEPS := 20
  PROMPTS := 64
  MIXTURE_GRID := 4
else ifeq ($(SIZE),paper)
  CELLS += 64x64 4x128
  SIDES := 1 2 3 4 6 8 11 16 23 32 45 64 91 128
  PHASE_STEPS := $(FULL_STEPS)
  PHASE_SEEDS := $(SEEDS)
  VARIANT_CELLS := $(foreach d,2 4 8 16 32 64 128,$(foreach p,2 4 8 16 32 64 128,$dx$p))
  VARIANT_STEPS := $(FULL_STEPS)
  FEW_SEEDS := $(SEEDS)
  WIDE_STEPS := $(FULL_STEPS)
  MIXTURE_GRID := 300
endif

# $(call mixing,MIXER) and $(call sizes,DxP): their options, for train and gen-model alike.
mixing = --mixing $(subst +sftm, --softmax,$1)
sizes = --width $(subst x, --mlp-width ,$1)
# $(call trained,TASK,DxP,OPTIONS): this run's model, on stdout.
trained = gen-task $1 --seed $(seed) | train --arch counting $(call mixing,$(mixer)) $(call sizes,$2) $3 \
  --seed $(seed) --name $(mixer) $(RESUME)
SCORE = eval-risk --held-out --count $(PROMPTS) --threads 1
KEEP_AND_SCORE = -o $(RUN_DIR)/model && $(SCORE) $(RUN_DIR)/model

# Training

SWEEPS := cells frozen phase variants wide tasks
GRID := mixer cell seed
mixer := $(MIXERS)
seed := $(FEW_SEEDS)

cells.cell := $(CELLS)
cells.seed := $(SEEDS)
cells.OUTPUTS := model
cells.RUN = $(call trained,histogram,$(cell),--steps $(FULL_STEPS)) $(KEEP_AND_SCORE)

frozen.mixer := dot+sftm
frozen.cell := 8x32
frozen.RUN = $(call trained,histogram,$(cell),--steps $(FULL_STEPS) --embeddings frozen) | $(SCORE)

phase.GRID := mixer d p seed
phase.d := $(SIDES)
phase.p := $(SIDES)
phase.seed := $(PHASE_SEEDS)
phase.RUN = $(call trained,histogram,$dx$p,--steps $(PHASE_STEPS)) | $(SCORE)

TASK.causal := --causal
TASK.alphabet-64 := --alphabet 64
TASK.length-15 := --length 15
TRAIN.causal := --mask causal
TRAIN.frozen := --embeddings frozen
TRAIN.2-layers := --layers 2
TRAIN.3-layers := --layers 3
TRAIN.frozen-2-layers := --layers 2 --embeddings frozen
TRAIN.frozen-3-layers := --layers 3 --embeddings frozen
variants.GRID := variant mixer cell seed
variants.variant := plain 2-layers 3-layers frozen frozen-2-layers frozen-3-layers causal alphabet-64 length-15
variants.cell := $(VARIANT_CELLS)
variants.RUN = $(call trained,histogram $(TASK.$(variant)),$(cell),--steps $(VARIANT_STEPS) $(TRAIN.$(variant))) | $(SCORE)

# The spectrum of W1 can drop after T only if d and p are above T.
wide.cell := 64x64 4x64
wide.SKIP = $(and $(filter 4x64,$(cell)),$(filter-out dot+sftm,$(mixer)))
wide.OUTPUTS := model
wide.RUN = $(call trained,histogram,$(cell),--steps $(WIDE_STEPS)) $(KEEP_AND_SCORE)

TASK_STEPS = $(if $(filter smoke,$(SIZE)),5,$(if $(filter lookup,$(problem)),5000,3000))
tasks.GRID := problem mixer seed
tasks.problem := lookup sorting-4 sorting-32
tasks.RUN = $(call trained,$(subst -, --alphabet ,$(problem)),$(if $(filter lookup,$(problem)),32x64,32x128),--steps $(TASK_STEPS)) | $(SCORE)

include $(RECIPES)sweep.mk

# Looking inside. $(call models,SWEEP,MIXERS,CELL) names those of every seed.
models = $(foreach m,$2,$(foreach s,$(call sweep_setting,$1,seed),$(call run_dir,$1,$m $3 $s)/model))
ROWS := maps mixtures spectra overlaps confusion constructions thresholds smallest
$(ROWS:=.ndjson): $(SIZE_STAMP) $(RECIPES)$(STUDY).mk
MODELS = $(filter %/model,$^)

maps.ndjson: $(call models,cells,bos+sftm,32x4) $(call models,wide,dot+sftm lin+sftm,64x64)
	echo '{"tokens":[1,1,2,1,1,1,3,4,4,4],"targets":[5,5,1,5,5,5,1,3,3,3]}' | attn-dump - $(MODELS) >$@

mixtures.ndjson: $(call models,cells,bos+sftm,32x4) $(call models,wide,dot+sftm lin+sftm,64x64)
	{ probe $(filter $(RUNS)/cells/%,$^) --mixture bos,1 --mixture bos,2 --own 1,3; \
	  probe $(filter $(RUNS)/wide/%,$^) --mixture 0,1,2 --grid $(MIXTURE_GRID); } | \
	  jq -c '.model |= {name, seed}' >$@

spectra.ndjson: $(call models,wide,$(MIXERS),64x64)
	attn-dump $(MODELS) --singular-values blocks.0.mlp.up.weight >$@

overlaps.ndjson: $(call models,wide,dot+sftm,4x64) $(call models,cells,dot+sftm,32x32)
	attn-dump $(MODELS) --overlaps embed.weight | jq -c '.model |= {name, width, seed}' >$@

confusion.ndjson: $(call models,wide,dot+sftm,4x64) $(call models,cells,dot+sftm,32x32)
	$(SCORE) $(MODELS) --confusion >$@

# Constructions. A case is MIXER/DxP/OPTIONS, with commas for spaces.
WORKING := $(foreach m,bos+sftm bos dot,$m/32x1/) $(foreach m,dot+sftm lin lin+sftm,$m/32x32/) \
  $(foreach m,lin lin+sftm dot+sftm,$m/29x32/) lin/30x32/--vectors,search $(foreach m,dot bos,$m/30x1/ $m/16x32/ $m/9x32/) \
  bos+sftm/8x1/--kappa,21 bos+sftm/8x1/--kappa,200 bos+sftm/4x1/--kappa,120 bos+sftm/4x1/--vectors,quarter-circle,--kappa,30000
FAILING := lin/29x32/--vectors,search dot/30x1/--vectors,search dot/8x32/ bos+sftm/8x1/--kappa,20 bos+sftm/4x1/--kappa,100
BINARY := $(foreach kappa,0.1 1 10 100,dot+sftm/8x32/--vectors,binary,--kappa,$(kappa))
case_part = $(word $2,$(subst /, ,$1))
checked = $(foreach case,$($1),gen-model counting $(call mixing,$(call case_part,$(case),1)) $(call sizes,$(call case_part,$(case),2)) \
  $(subst $(comma), ,$(call case_part,$(case),3)) --dtype f32 --force --name $(call case_part,$(case),1) --tag cases=$1;)
constructions.ndjson:
	{ $(call checked,WORKING) $(call checked,FAILING) $(call checked,BINARY) } | bound-check counting >$@

# $(call construct,D,P), in a loop over $$mixer: fails quietly where a condition does.
construct = gen-model counting --mixing $${mixer/+sftm/ --softmax} --width $1 --mlp-width $2 --name $$mixer 2>/dev/null

# The cells of the phase diagram that have a construction, each verified.
thresholds.ndjson:
	for mixer in $(MIXERS); do for d in $(SIDES); do for p in $(SIDES); do \
	  $(call construct,$$d,$$p) || (($$? == 2)); \
	done; done; done | bound-check counting | jq -c 'select(.quantity == "accuracy")' >$@

# The least d with one hidden unit, and with one for each token.
smallest.ndjson:
	for mixer in $(MIXERS); do for p in 1 32; do for d in {1..32}; do \
	  $(call construct,$$d,$$p) && break || (($$? == 2)); \
	done; done; done | bound-check counting | jq -c 'select(.quantity == "accuracy")' >$@

ROWS += $(SWEEPS)
include $(RECIPES)$(STUDY)/figures.mk
include $(RECIPES)verdicts.mk
