PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install test lint notebooks bench

run: .venv/installed
	$(BIN)/spkexplore

install: .venv/installed-dev

# What the dashboard needs. Each extra is added when a target first needs it.
.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "spkexplore needs Python 3.15 or later: try make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: .venv/installed-notebooks
	$(BIN)/jupyter lab notebooks

bench: install
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.hmm
	$(BIN)/python -m benchmarks.dashboard
