# The end of a recipe. From the files that ROWS names, STUDY/checks.jq drafts the verdicts and
# sources.jq adds whose claims they are. For each variable PLOT.NAME the function NAME of STUDY/figures.jq makes the rows of NAME.svg.
# Both get the rows of FILE.ndjson as $FILE_rows, and any JQ_ARGUMENTS.
FIGURES := $(sort $(patsubst PLOT.%,%.svg,$(filter PLOT.%,$(.VARIABLES))))
with_rows = jq -nc -L $(RECIPES) -L $(RECIPES)$(STUDY) --arg study $(STUDY) --arg size $(SIZE) $(JQ_ARGUMENTS) \
  $(foreach r,$(ROWS),$(if $(filter $r.ndjson,$^),--slurpfile $(subst -,_,$r)_rows $r.ndjson,--argjson $(subst -,_,$r)_rows null))

# jq would take the missing value of a failed measurement for the least of all numbers, or for 0.
refuse_errors = jq -n 'inputs | select(has("error")) | "\(input_filename): a row has an error: \(.error)\n" | halt_error(3)'

# The other files of the study's folder that these two may read.
checks.ndjson $(FIGURES): $(filter-out %/checks.jq %/figures.jq,$(wildcard $(addprefix $(RECIPES)$(STUDY)/,*.jq *.json)))

checks.ndjson: $(ROWS:=.ndjson) $(RECIPES)$(STUDY)/checks.jq $(RECIPES)verdicts.jq $(RECIPES)sources.jq
	@$(refuse_errors) $(ROWS:=.ndjson)
	$(with_rows) -f $(RECIPES)$(STUDY)/checks.jq | \
	  jq -c --slurpfile papers $(RECIPES)$(STUDY)/paper.json -f $(RECIPES)sources.jq | bound-check verdicts -o $@

# A series keeps its place in this list, and so its colour, in every figure. _ stands for a space.
LEGEND ?= trained_model ridge lasso least_squares GD pre-GD Bayes_rule $(MORE_LEGEND)
legend = $(foreach label,$(LEGEND),--legend '$(subst _, ,$(label))')

$(FIGURES): $(RECIPES)$(STUDY)/figures.mk $(RECIPES)$(STUDY)/figures.jq $(RECIPES)words.jq
	$(with_rows) 'include "figures"; include "words"; $(subst -,_,$(basename $@)) | in_words' | \
	  plot-results $(PLOT.$(basename $@)) $(legend) -o $@

.PHONY: study
study: checks.ndjson $(FIGURES) sweeps
	@jq -c 'with_entries(select(.key | IN("claim", "quantity", "value", "se", "verdict")))' $< | cat-records --format table
	@[[ $(SIZE) != default ]] || bound-check verdicts $< --kept $(RECIPES)$(STUDY)/expected.ndjson >/dev/null
