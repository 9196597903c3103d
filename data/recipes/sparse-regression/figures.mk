# The options of plot-results for each figure, and the rows that it is drawn from.
MORE_LEGEND := 8_heads before_attention pruned 1_head fine-tuned spare untrained
RISK := --y-label 'excess risk'
AFTER := --x-label 'after layer (0 is the embedding)'
IMPORTANCE := --kind heat-map --x head --y layer --color importance
PLOT.heads := --x heads --log-x --log-y=false $(RISK)
PLOT.depth := --x layers --log-y=false $(RISK)
PLOT.variants := --x method $(RISK)
PLOT.pruning := --x method $(RISK)
PLOT.importance := $(IMPORTANCE) --panel run
PLOT.importance-zeta := $(IMPORTANCE) --panel ζ,run
PLOT.importance-variants := $(IMPORTANCE) --panel panel,run
PLOT.importance-encoder := $(PLOT.importance)
PLOT.blocks := --kind heat-map --x head --y support --color importance --panel run
PLOT.layers := --x layer $(AFTER) --y-label 'excess risk of the probe'
PLOT.rhat-x := --x layer $(AFTER) --y-label 'relative error of the probe for r̂ ∘ x'
PLOT.descents := --x layer --panel panel --log-y=false --x-label 'after layer' --y-label 'share left unexplained'
PLOT.by-examples := --x examples --log-y $(RISK)
PLOT.by-noise := --x noise --log-y=false --x-label 'noise σ' $(RISK)
PLOT.p-probing := --x steps --log-x --log-y=false $(RISK) --panel queries
PLOT.p-probing-zeta := $(PLOT.p-probing) --panel ζ
PLOT.coordinates := --kind heat-map --x coordinate --y head --color coefficient --panel support,run
PLOT.algorithms := --x method --panel panel --log-y $(RISK)
PLOT.descent := --x steps --log-x --log-y $(RISK)
PLOT.bounds := --x examples --panel method --series d --log-x --log-y --y-label 'risk / rate'

heads.svg depth.svg variants.svg pruning.svg: risk.ndjson
importance.svg importance-zeta.svg importance-variants.svg: importance.ndjson
importance-encoder.svg: softmax.ndjson
layers.svg rhat-x.svg: layers.ndjson
p-probing.svg p-probing-zeta.svg: p-probing.ndjson
algorithms.svg: uncapped.ndjson
bounds.svg: theory.ndjson
by-examples.svg by-noise.svg: shifts.ndjson
blocks.svg coordinates.svg descents.svg algorithms.svg descent.svg: %.svg: %.ndjson
