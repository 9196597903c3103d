# The options of plot-results for each figure, and the rows that it is drawn from.
LEGEND := plain regularised values keys negatives regularised_(dual) values_(serial) negatives_(dual) \
  fixed_map fresh_map regularised_+_values regularised_+_negatives values_+_negatives regularised_+_values_+_negatives
CURVES := --x step --panel panel --log-y --y-label 'risk / risk of predicting 0'
PLOT.layer-single := $(CURVES)
PLOT.layer-combined := $(CURVES)
$(foreach f,$(if $(filter gpt2,$(SWEEPS)),single combined),$(eval PLOT.gpt2-$f := $(CURVES)))
PLOT.steps := --x done --panel panel --log-y=false --x-label 'share of the demonstrations trained on' --y-label 'distance to the output'
PLOT.features := --x features --log-x --log-y --y-label 'median relative error of the output'
PLOT.bounds := --x examples --panel negatives --log-x --log-y --y-label 'loss of the dual model'
PLOT.ranks := --x alpha --x-label α --y-label 'effective rank of the trained pattern'
PLOT.alphas := --x alpha --x-label α --log-y=false --y-label 'risk / risk of predicting 0'

layer-single.svg layer-combined.svg: layer.ndjson
gpt2-single.svg gpt2-combined.svg: gpt2.ndjson
steps.svg: duals.ndjson
features.svg: features.ndjson
bounds.svg: bounds.ndjson
ranks.svg alphas.svg: ranks.ndjson
