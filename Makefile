PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(wildcard src/facestream/index/native/*)
SHARED ?= ../shared
SERVERS_MISSING := $(strip $(foreach program,java mvn redis-server,$(if $(shell command -v $(program)),,$(program))))

.PHONY: demo smoke test lint accuracy accuracy-cluster bench models

demo: .venv/.installed
	@$(BIN)/facestream demo

smoke: models
	@$(BIN)/facestream demo --models .cache/models

test: .venv/.dev models
	$(BIN)/pytest -m "not cluster" -n 2
	$(if $(SERVERS_MISSING),@echo "Skipping the cluster tests; not on PATH: $(SERVERS_MISSING)";,tools/sandbox --) \
		$(BIN)/pytest -m cluster

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

accuracy: models
	$(BIN)/python tools/check_accuracy.py $(SHARED) .cache/models

bench: .venv/.dev models
	$(BIN)/python benchmarks/error_rates.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/reference_site.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/whole_job.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/cluster.py $(SHARED) .cache/models

accuracy-cluster: .venv/.dev models
	tools/sandbox -- $(BIN)/python tools/check_accuracy.py $(SHARED) .cache/models --cluster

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
