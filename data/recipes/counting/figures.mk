# The options of plot-results for each figure, and the rows that it is drawn from.
ACCURACY := --y-label accuracy
PLOT.phase := --x d --y p --color value --y-up --panel mixer --outline constructed \
  --title 'Accuracy by embedding width d and hidden width p; a construction exists inside the red border'
PLOT.parameters := --kind points --x parameters --y accuracy --series method --panel mixer --log-x
PLOT.cells := --x mixer --panel cell $(ACCURACY)
PLOT.variants := --x variant --y mixer --color value --panel cell
PLOT.tasks := --x mixer --panel task $(ACCURACY)
PLOT.maps := --x key --y query --color weight --panel mixer
PLOT.staircase := --x a1 --x-label 'weight of BOS' --y-label 'predicted count' --panel run
PLOT.simplex := --panel model.name,token
PLOT.spectra := --x index --log-y --y-label 'singular value of W1 / the first'
PLOT.overlaps := --x overlap --y share --panel d --log-y=false --x-label 'overlap / the mean of <e_t, e_t>' --y-label 'share of pairs'
PLOT.confusion := --x predicted --y count --color share --panel d

phase.svg: phase.ndjson thresholds.ndjson
parameters.svg: phase.ndjson cells.ndjson wide.ndjson smallest.ndjson
staircase.svg simplex.svg: mixtures.ndjson
$(patsubst %,%.svg,cells variants tasks maps spectra overlaps confusion): %.svg: %.ndjson
