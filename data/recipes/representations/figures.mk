# The options of plot-results for each figure, and the rows that it is drawn from.
RISK := --x examples --log-y --y-label 'risk (mse)'
PROBES := --x layer --y-label 'relative error of the probe'
PLOT.risk := $(RISK)
PLOT.settings := $(RISK) --panel setting
PLOT.breaks := $(RISK) --panel setting
PLOT.pasting := $(RISK)
PLOT.main-probes := $(PROBES) --panel probe --log-y
PLOT.settings-probes := $(PROBES) --panel setting --log-y
PLOT.mixture := $(PROBES) --panel probe --log-y
PLOT.dynamics := $(PROBES) --panel probe --log-y
PLOT.decoder-probes := $(PROBES) --log-y
PLOT.positions := --x examples --y layer --color relative_error --y-up --panel probe
PLOT.trajectory := --x step --log-x --log-y --y-label 'risk, or least relative error over the layers'
PLOT.decoder := --x steps --log-x --log-y --y-label 'largest distance of the decoder'

risk.svg main-probes.svg positions.svg trajectory.svg: main.ndjson
settings.svg settings-probes.svg mixture.svg dynamics.svg: settings.ndjson
breaks.svg: settings.ndjson shifts.ndjson
pasting.svg: pasted.ndjson
decoder.svg decoder-probes.svg: decoders.ndjson
