# Every target makes the virtual environment that it needs.
PYTHON ?= python3
BIN := .venv/bin

# A file's tests share their servers, so they stay in one process.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=2 --dist=loadfile

.PHONY: demo test test-slow test-all lint kafka soak benchmark

demo: .venv/.core
	exec $(BIN)/stream-gp demo $(ARGS)

test: .venv/.dev
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: .venv/.dev
	$(PYTEST) -m slow $(ARGS)

test-all: .venv/.dev
	$(PYTEST) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

kafka: .venv/.dev
	exec $(BIN)/python -m tests.support.broker

soak: .venv/.dev
	$(BIN)/python -m tests.apps.kafka.soak $(ARGS)

# DATA is the folder of public data files; without it only the simulated streams run.
benchmark: .venv/.dev
	$(BIN)/python -m benchmarks.compare $(DATA)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.core
