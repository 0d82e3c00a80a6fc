PYTHON ?= python3
VENV ?= .venv
# Apart, because one of the peers needs an older numba.
BENCH_VENV ?= .venv-bench
BIN := $(abspath $(VENV))/bin
# There is a worker for each core, so a library's own threads would only wait for one another.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto -q -rs

.PHONY: demo test test-thorough lint bench examples

demo: $(VENV)/base.stamp  ## Train the weather tree, export it and run every export
	mkdir -p build/demo
	cd build/demo && $(BIN)/treegen train ../../examples/weather.csv --algorithm id3 \
		-o weather.tree -o weather.hpp -o weather.py -o weather.onnx
	cd build/demo && $(BIN)/treegen show weather.tree
	sed -n '/^struct TreeNode/,/predict(const S\& sample/p' build/demo/weather.hpp
	cd build/demo && $(BIN)/treegen verify weather.tree weather.hpp weather.py weather.onnx

test: $(VENV)/dev.stamp
	$(PYTEST) --dist worksteal -m "not thorough"

test-thorough: $(VENV)/dev.stamp  ## The tests that are slow, or need emulators, servers or a browser
	$(PYTEST) --dist loadgroup -m thorough

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

examples: $(VENV)/base.stamp  ## Rewrite examples/generated, after a change to a target
	$(BIN)/python examples/regenerate.py

bench: $(BENCH_VENV)/bench.stamp  ## Scoring speed beside the peers; benchmarks/ has the other topics
	$(BENCH_VENV)/bin/python benchmarks/scoring.py

$(VENV)/pyvenv.cfg $(BENCH_VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(@D)

$(VENV)/base.stamp: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/dev.stamp: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(BENCH_VENV)/bench.stamp: benchmarks/requirements.txt pyproject.toml | $(BENCH_VENV)/pyvenv.cfg
	$(@D)/bin/pip install --quiet --editable '.[dev]' --requirement $<
	touch $@
