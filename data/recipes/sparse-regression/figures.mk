# The options of plot-results for each figure, and the rows that it is drawn from.
RISK := --y-label 'excess risk'
IMPORTANCE := --kind heat-map --x head --y layer --color importance
PLOT.heads := --x heads --log-x --log-y=false $(RISK)
PLOT.depth := --x layers --log-y=false $(RISK)
PLOT.variants := --x method $(RISK)
PLOT.pruning := --x method $(RISK)
PLOT.importance := $(IMPORTANCE) --panel run
PLOT.importance-zeta := $(IMPORTANCE) --panel zeta,run
PLOT.importance-variants := $(IMPORTANCE) --panel variant,run
PLOT.blocks := --kind heat-map --x head --y support --color importance --panel run
PLOT.layers := --x layer --y-label 'excess risk of the probe'
PLOT.rhat-x := --x layer --y-label 'relative error of the probe for rhat o x'
PLOT.p-probing := --x steps --log-x --log-y=false $(RISK) --panel queries
PLOT.p-probing-zeta := $(PLOT.p-probing) --panel zeta
PLOT.coordinates := --kind heat-map --x coordinate --y head --color coefficient --panel support,run
PLOT.algorithms := --x method --panel setting --log-y $(RISK)
PLOT.descent := --x steps --log-x --log-y $(RISK)
PLOT.bounds := --x examples --panel method --series dim --log-x --log-y --y-label 'risk / rate'

heads.svg depth.svg variants.svg pruning.svg: risk.ndjson
importance.svg importance-zeta.svg importance-variants.svg: importance.ndjson
layers.svg rhat-x.svg: layers.ndjson
p-probing.svg p-probing-zeta.svg: p-probing.ndjson
bounds.svg: theory.ndjson
blocks.svg coordinates.svg algorithms.svg descent.svg: %.svg: %.ndjson
