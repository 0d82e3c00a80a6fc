PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint bench

demo: $(VENV)/base.stamp  ## Train the weather tree, export it and run every export
	mkdir -p build/demo
	cd build/demo && $(BIN)/treegen train ../../examples/weather.csv --algorithm id3 \
		-o weather.tree -o weather.hpp -o weather.py -o weather.onnx
	cd build/demo && $(BIN)/treegen show weather.tree
	cd build/demo && $(BIN)/treegen verify weather.tree weather.hpp weather.py weather.onnx

test: $(VENV)/dev.stamp
	$(BIN)/pytest -n auto --dist worksteal -q -rs

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

bench: $(VENV)/bench.stamp  ## Scoring speed beside the peers; benchmarks/ has the other topics
	$(BIN)/python benchmarks/scoring.py

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.stamp: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/dev.stamp: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(VENV)/bench.stamp: benchmarks/requirements.txt $(VENV)/dev.stamp
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	touch $@
