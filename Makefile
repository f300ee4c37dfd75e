PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(wildcard src/facestream/index/native/*)
SHARED ?= ../shared
PHOTOS ?= 100
RELEASE := ffd13301284456791a1eef06013a4e19415b6965
# Without the project's history, the tests that compare with the release are skipped.
RELEASED := $(shell git cat-file -e $(RELEASE) 2>/dev/null && echo .cache/released)
SOCKET_CLIENT := .cache/node/node_modules/socket.io-client
EXAMPLES := $(filter-out topologies/examples/test_%,$(wildcard topologies/examples/*.py topologies/*/specs/*.py))
SERVERS_MISSING := $(strip $(foreach program,java mvn redis-server,$(if $(shell command -v $(program)),,$(program))))

.PHONY: demo smoke test test-cluster test-tools test-console test-doors test-tasks test-pool test-train test-deploy test-sso lint accuracy accuracy-cluster accuracy-cluster-hall accuracy-liveness accuracy-training bench models

demo: .venv/.installed
	@$(BIN)/facestream demo

smoke: models
	@$(BIN)/facestream demo --models .cache/models

test: test-tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m "not cluster and not doors and not tasks and not console and not pool and not train and not deploy and not sso" --numprocesses 2

# With a server lost, every later test would wait out its deadline.
test-cluster: test-tools
	$(if $(SERVERS_MISSING),$(error The cluster's tests need these on PATH: $(SERVERS_MISSING)))
	OPENBLAS_NUM_THREADS=1 tools/sandbox -- $(BIN)/pytest -m cluster --maxfail 2

test-tools: .venv/.dev $(RELEASED) $(if $(shell command -v npm),$(SOCKET_CLIENT))
	@$(BIN)/python tools/fetch_test_models.py --all

test-console: .venv/.dev models
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m "console and not cluster" --numprocesses 2

# They need the shared data, Mosquitto and Chromium.
test-doors: .venv/.dev models
	SHARED=$(SHARED) $(BIN)/pytest -m doors

# They need Postgres, Flite, and Whisper from the hub.
test-tasks: .venv/.dev models
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m tasks tests/tasks --numprocesses 2

# They need the shared data, and the real Triton.
test-pool: test-tools .venv/.triton
	SHARED=$(SHARED) OPENBLAS_NUM_THREADS=1 tools/sandbox -- $(BIN)/pytest -m pool tests/pool

# They need a system that lets unshare make a network.
test-train: .venv/.dev models
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m train tests/training

# They need root, buildah, runc, mmdebstrap, promtool and micromamba.
test-deploy: .venv/.dev models
	$(BIN)/pytest -m deploy tests/deploy
	tools/check_kubernetes
	tools/check_image

# They need Java 17, Maven and Chromium.
test-sso: .venv/.dev
	tools/keycloak $(BIN)/pytest -m sso tests/accounts

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy $(EXAMPLES)
	$(BIN)/lint-imports --no-cache

accuracy: models
	$(BIN)/python tools/check_accuracy.py $(SHARED) .cache/models
	$(BIN)/python tools/check_accuracy.py $(SHARED) .cache/models --hall
	$(BIN)/python tools/check_orders.py $(SHARED) .cache/models
	$(BIN)/python tools/check_awkward.py $(SHARED) .cache/models

accuracy-liveness: models
	$(BIN)/python tools/check_liveness.py $(SHARED) .cache/models --photos $(PHOTOS) --covered $(PHOTOS)

accuracy-training: .venv/.dev models
	$(BIN)/python tools/check_training.py $(SHARED) .cache/models

bench: .venv/.triton models
	$(BIN)/python benchmarks/error_rates.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/real_strangers.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/recognizer.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/reference_site.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/console.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/morning_list.py
	$(BIN)/python benchmarks/growth.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/operations.py $(SHARED) .cache/models
	tools/sandbox -- $(BIN)/python benchmarks/operations.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/cases.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/repack.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/training.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/gates.py
	$(BIN)/python benchmarks/camera_health.py
	$(BIN)/python benchmarks/watchlists.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/door.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/tasks.py --footage $(SHARED)/data/footage/car-detection.mp4
	$(BIN)/python benchmarks/pool.py .cache/models $(SHARED)/data/scene/video
	$(BIN)/python benchmarks/unattended.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/whole_job.py $(SHARED) .cache/models
	$(BIN)/python benchmarks/brief_faces.py $(SHARED) .cache/models
	tools/sandbox -- $(BIN)/python benchmarks/hall_on_cluster.py $(SHARED) .cache/models 300000
	tools/sandbox -- $(BIN)/python benchmarks/shard_start.py
	tools/sandbox -- $(BIN)/python benchmarks/two_sites.py .cache/models
	$(BIN)/python benchmarks/cluster.py $(SHARED) .cache/models

accuracy-cluster: .venv/.dev models
	tools/sandbox -- $(BIN)/python tools/check_accuracy.py $(SHARED) .cache/models --cluster

accuracy-cluster-hall: .venv/.dev models
	tools/sandbox -- $(BIN)/python tools/check_accuracy.py $(SHARED) .cache/models --cluster --hall

models: .venv/.installed
	@$(BIN)/python tools/fetch_test_models.py

# The released facestream, for the tests to compare with. It reads videos only with PyAV 18.
.cache/released: | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --target $@ 'av==18.*' 'git+file://localhost$(CURDIR)@$(RELEASE)'

$(SOCKET_CLIENT):
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .cache/node socket.io-client@4

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed; name one with PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/.installed: setup.cfg setup.py $(NATIVE) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

.venv/.triton: .venv/.dev
	$(BIN)/pip install --quiet --no-deps nvidia-pytriton==0.7.0
	@touch $@
