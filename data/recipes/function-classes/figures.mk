# The options of plot-results for each figure, and the rows that it is drawn from.
PER_DIM := --x examples --log-y=false --y-label 'squared error / d'
PLOT.curves := $(PER_DIM) --panel baseline
PLOT.linear := $(PER_DIM)
PLOT.shifts := --x examples --log-y=false --panel shift --y-label 'relative risk'
PLOT.classes := --x examples --log-y=false --panel class --y-label 'relative mse, or accuracy'
PLOT.pools := --x pool --log-x --log-y --x-label 'functions in the training pool' --y-label 'squared error / d'
PLOT.ahn := --x step --log-x=false --log-y --y-label 'batch loss'

curves.svg linear.svg shifts.svg pools.svg ahn.svg: %.svg: %.ndjson
classes.svg: classes.ndjson baselines.ndjson
