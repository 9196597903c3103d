# The options of plot-results for each figure, and the rows that it is drawn from.
LEGEND := trained_model averaging lasso least_squares 3_nearest_neighbours ReLU_network Bayes_rule \
  spare tree_on_signs boosted_trees spare spare tree
PER_DIM := --x examples --log-y=false --y-label 'squared error / d'
PLOT.curves := $(PER_DIM) --panel panel
PLOT.linear := $(PER_DIM)
PLOT.shifts := --x examples --log-y=false --panel panel --y-label 'relative risk'
PLOT.classes := --x examples --log-y=false --panel panel --y-label 'relative error, or accuracy'
PLOT.pools := --x pool --log-x --log-y --x-label 'functions in the training pool' --y-label 'squared error / d'
PLOT.ahn := --x step --log-x=false --log-y --y-label 'batch loss'

curves.svg linear.svg shifts.svg pools.svg ahn.svg: %.svg: %.ndjson
classes.svg: classes.ndjson baselines.ndjson
