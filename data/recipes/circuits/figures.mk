# The options of plot-results for each figure, and the rows that it is drawn from. Layers and heads count from 0 here, as in the
# literature's names for them.
LEGEND :=
PLOT.formation := --x step --log-x=false --log-y=false --x-label 'training step' --y-label 'probability, or share of attention'
PLOT.circuit := --title 'The six edges that add most, at the end of one run'
formation.svg circuit.svg: formation.ndjson

ifneq ($(NAMES),)
JQ_ARGUMENTS += --arg first_model $(firstword $(NAMES))
PLOT.induction := --panel panel --title 'Induction scores'
PLOT.name-movers := --panel panel --title 'Direct effects on the logit difference'
PLOT.edges := --title 'The strongest edges of $(firstword $(NAMES)) for indirect objects'
PLOT.estimates := --kind points --x exact --panel panel --log-x=false --log-y=false --x-label 'effect of patching a head' --y-label estimate
PLOT.shots := --x shots --panel panel --log-x=false --log-y=false --x-label examples --y-label accuracy
PLOT.vectors := --x layer --panel panel --log-x=false --log-y=false --x-label 'after layer' --y-label accuracy
induction.svg name-movers.svg edges.svg estimates.svg shots.svg vectors.svg: pretrained.ndjson
else
JQ_ARGUMENTS += --arg first_model ''
endif
