# make            build the tools into build/bin
# make install    copy them to PREFIX (/usr/local); NAME_PREFIX=iclab- renames them
# make package    make a Debian package in build/
# make wheel      make a self-contained Python wheel in build/wheel
# make demo       train a small model and print it beside the baselines
# make test       unit tests (also under ASan and UBSan), reference values and pipelines
# make test-slurm run sweeps through a one-node Slurm that it starts and stops
# make test-install  run the README's pipeline and a study from an installation (WAYS='prefix git deb wheel bare pip')
# make test-gpu   hold a real GPU against the CPU, and run the pipeline tests on it (DEVICE=cuda:N)
# make test-arm   run the kernels' tests for Arm under qemu-user
# make fuzz       run libFuzzer on each parser for 10 minutes (PARSERS=.. FUZZ_SECONDS=..)
# make parity     hold the tools against PyTorch, scikit-learn and safetensors
# make bench      time the pipeline beside PyTorch and JAX (WORKLOADS=.. ROUNDS=.. CORES=2 GLUE=FOLDER)
# make bench-gpu  time the pipeline on a GPU beside PyTorch and JAX (WORKLOADS=.. ROUNDS=..)
# make lint       clang-format, clang-tidy, shellcheck, ruff and mypy; `make format` fixes layout
# make STUDY      run a paper's experiments into results/STUDY (SIZE=smoke|default|paper, ON=slurm, DEVICE=cuda)
# make report     gather the studies that have been run into results/report.html (KEPT=yes: the kept rows)
# Each installs what it lacks: see .ci/setup.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:

BUILD := build
# Make's own -j N, or else the CPUs. nproc would take the OpenMP variables for their number.
JOBS ?= $(or $(patsubst -j%,%,$(firstword $(filter -j%,$(MAKEFLAGS)))),$(shell env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc))
VENV ?= $(BUILD)/venv
RESULTS ?= results
PREFIX ?= /usr/local
STUDIES := $(patsubst data/recipes/%/checks.jq,%,$(wildcard data/recipes/*/checks.jq))
.PHONY: all install package wheel demo test test-slurm test-install test-gpu test-arm fuzz parity bench bench-gpu lint format clean report $(STUDIES)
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

test-gpu: all
	@.ci/setup test
	bash tests/gpu/gpu_test.sh $(abspath $(BUILD))/bin $(or $(DEVICE),cuda)

test-arm:
	@.ci/setup arm
	bash tests/arm/arm_test.sh $(abspath $(BUILD))/arm

fuzz: all
	@.ci/setup fuzz
	$(call build,$(BUILD)/fuzz,fuzz-parsers,-DCMAKE_CXX_COMPILER=clang++ -DICLAB_SANITIZE=ON -DICLAB_FUZZ=ON -DCMAKE_BUILD_TYPE=None)
	bash tests/fuzz/fuzz.sh $(abspath $(BUILD))/fuzz $(JOBS) $(or $(FUZZ_SECONDS),600) $(PARSERS)

parity: all
	@.ci/setup python $(VENV) tests/parity/requirements.txt
	$(VENV)/bin/python -m pytest -q tests/parity

bench:
	@.ci/setup test
	@.ci/setup python $(VENV) tests/bench/requirements.txt
	$(call build,$(BUILD),tools emulated peak-flops critical-path,-DICLAB_TESTS=ON)
	$(VENV)/bin/python tests/bench/bench.py $(BUILD) $(if $(ROUNDS),--rounds $(ROUNDS)) $(if $(CORES),--cores $(CORES)) $(WORKLOADS)

bench-gpu: all
	bound-check device --device cuda --strict >/dev/null
	@.ci/setup test
	@.ci/setup python $(VENV) tests/bench/requirements-gpu.txt
	$(VENV)/bin/python tests/bench/bench_gpu.py $(if $(ROUNDS),--rounds $(ROUNDS)) $(WORKLOADS)

lint:
	@.ci/setup lint
	@.ci/setup python $(VENV) .ci/requirements.txt
	.ci/lint $(BUILD) $(VENV) $(JOBS)

$(STUDIES): all
	+@RESULTS=$(RESULTS) JOBS=$(JOBS) run-study $@

report: all
	@RESULTS=$(RESULTS) run-study report $(if $(KEPT),KEPT=$(KEPT))

install: CMAKE_OPTIONS += -DICLAB_NAME_PREFIX=$(NAME_PREFIX)
install: all
	@.ci/setup run cmake --install $(BUILD) --prefix '$(PREFIX)' >/dev/null
	@echo 'installed into $(DESTDIR)$(PREFIX)/bin'

package: CMAKE_OPTIONS += -DICLAB_NAME_PREFIX=$(NAME_PREFIX)
package: all
	@.ci/setup package
	cd $(BUILD) && cpack

wheel: all
	@.ci/setup python $(VENV) lib/python/packaging/requirements.txt
	@lib/python/packaging/wheel.sh $(BUILD) $(VENV)

test-install: all
	bash tests/install/install_test.sh $(or $(WAYS),prefix)

format:
	find lib tools tests -name '*.h' -o -name '*.cpp' -o -name '*.cu' | xargs clang-format -i

clean:
	rm -rf $(BUILD)
