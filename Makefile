# make            build the tools into build/bin
# make demo       train a small model and print it beside the baselines
# make test       unit tests (also under ASan and UBSan), reference values and pipelines
# make test-slurm run sweeps through a one-node Slurm that it starts and stops
# make parity     hold the tools against PyTorch, scikit-learn and safetensors
# make bench      time the pipeline beside PyTorch and JAX (WORKLOADS=.. ROUNDS=..)
# make lint       clang-format, clang-tidy, shellcheck, ruff and mypy; `make format` fixes layout
# make STUDY      run a paper's experiments into results/STUDY (SIZE=smoke|default|paper, ON=slurm)
# make report     gather the studies that have been run into results/report.html
# Each installs what it lacks: see .ci/setup.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:

BUILD := build
JOBS ?= $(shell nproc)
VENV ?= $(BUILD)/venv
RESULTS ?= results
STUDIES := $(patsubst data/recipes/%/checks.jq,%,$(wildcard data/recipes/*/checks.jq))
.PHONY: all demo test test-slurm parity bench lint format clean report $(STUDIES)
export PATH := $(abspath $(BUILD))/bin:$(abspath $(BUILD))/env/bin:$(PATH)

# $(call build,FOLDER,TARGET,CMAKE OPTIONS)
define build
	@mkdir -p $1 && { [[ -f $1/CMakeCache.txt ]] || export CMAKE_GENERATOR=Ninja; } && \
	  .ci/setup run cmake -S . -B $1 --log-level=WARNING $3 $(CMAKE_OPTIONS) >/dev/null
	@.ci/setup run cmake --build $1 --parallel $(JOBS) --target $2
endef

all:
	@.ci/setup study
	$(call build,$(BUILD),tools)

demo: all
	@bash data/examples/demo.sh

test:
	@.ci/setup test
	$(call build,$(BUILD),all,-DICLAB_TESTS=ON)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	$(call build,$(BUILD)/sanitize,unit-tests,-DICLAB_TESTS=ON -DICLAB_SANITIZE=ON -DCMAKE_BUILD_TYPE=None)
	ctest --test-dir $(BUILD)/sanitize --output-on-failure

test-slurm: all
	@.ci/setup slurm
	bash tests/slurm/slurm_test.sh $(abspath $(BUILD))/bin

parity: all
	@.ci/setup python $(VENV) tests/parity/requirements.txt
	$(VENV)/bin/python -m pytest -q tests/parity

bench:
	@.ci/setup test
	@.ci/setup python $(VENV) tests/bench/requirements.txt
	$(call build,$(BUILD),tools peak-flops,-DICLAB_TESTS=ON)
	$(VENV)/bin/python tests/bench/bench.py $(BUILD) $(if $(ROUNDS),--rounds $(ROUNDS)) $(WORKLOADS)

lint:
	@.ci/setup lint
	@.ci/setup python $(VENV) .ci/requirements.txt
	.ci/lint $(BUILD) $(VENV) $(JOBS)

$(STUDIES): all
	@mkdir -p $(RESULTS)/$@
	@$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j $(JOBS)) --no-print-directory -C $(RESULTS)/$@ -f $(abspath data/recipes/$@.mk)

report: all
	@compgen -G '$(RESULTS)/*/checks.ndjson' >/dev/null || { echo 'run a study first: make $(firstword $(STUDIES))' >&2; exit 2; }
	plot-results --report $(RESULTS)/*/checks.ndjson -o $(RESULTS)/report.html

format:
	find lib tools tests -name '*.h' -o -name '*.cpp' | xargs clang-format -i

clean:
	rm -rf $(BUILD)
