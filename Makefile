PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(wildcard src/facestream/index/native/*)
SHARED ?= ../shared

.PHONY: demo smoke test lint accuracy bench models

demo: .venv/.installed
	@$(BIN)/facestream demo

smoke: models
	@$(BIN)/facestream demo --models .cache/models

test: .venv/.dev models
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

accuracy: models
	$(BIN)/python tools/check_accuracy.py $(SHARED) .cache/models

bench: .venv/.dev models
	$(BIN)/python benchmarks/whole_job.py $(SHARED) .cache/models

models: .venv/.installed
	@$(BIN)/python tools/fetch_test_models.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed; name one with PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/.installed: setup.cfg setup.py $(NATIVE) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
