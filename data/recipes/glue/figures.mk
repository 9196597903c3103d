# The options of plot-results for each figure, and the rows that it is drawn from.
PLOT.scores := --x variant --panel panel --y-label 'score on the dev set'

scores.svg: tuned.ndjson
