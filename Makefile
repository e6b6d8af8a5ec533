PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PREPARE := $(BIN)/python tools/prepare.py build kilted kilted-build runtime demo

.PHONY: setup setup-test test demo lint

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

setup: $(BIN)/python
	@$(PREPARE)

setup-test: $(BIN)/python
	@$(PREPARE) dask dev --test-interfaces

test: setup-test
	$(BIN)/python -m pytest -n 2 $(ARGS)

demo: setup
	$(BIN)/python -m decision_core.sim.demo $(ARGS)
