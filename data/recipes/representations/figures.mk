# The options of plot-results for each figure, and the rows that it is drawn from.
LEGEND := trained_model ridge_on_the_inputs features_on_x_tokens untrained Bayes_prediction_on_x_tokens features_on_y_tokens Bayes_rule
RISK := --x examples --log-y --y-label 'squared error'
PROBES := --x layer --x-label 'after layer (0 is the embedding)' --y-label 'relative error of the probe'
PLOT.risk := $(RISK)
PLOT.settings := $(RISK) --panel panel
PLOT.breaks := $(RISK) --panel panel
PLOT.pasting := $(RISK)
PLOT.main-probes := $(PROBES) --panel panel --log-y
PLOT.settings-probes := $(PROBES) --panel panel --log-y
PLOT.mixture := $(PROBES) --panel panel --log-y
PLOT.dynamics := $(PROBES) --panel panel --log-y
PLOT.decoder-probes := $(PROBES) --log-y
PLOT.positions := --x examples --y layer --color 'relative error' --y-label 'after layer' --y-up --panel panel
PLOT.trajectory := --x step --log-x --log-y --y-label 'risk, or least relative error over the layers'
PLOT.decoder := --x steps --log-x --log-y --y-label 'largest distance of the decoder'

risk.svg main-probes.svg positions.svg trajectory.svg: main.ndjson
settings.svg settings-probes.svg mixture.svg dynamics.svg: settings.ndjson
breaks.svg: settings.ndjson shifts.ndjson
pasting.svg: pasted.ndjson
decoder.svg decoder-probes.svg: decoders.ndjson
