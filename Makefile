PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: demo test lint docs bench simulate compiled

demo: .venv/installed
	$(BIN)/dermhouse -w demo-warehouse demo

# The workers already fill the cores, so teams of threads within them would only wait for each other.
test: compiled
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: .venv/installed
	$(BIN)/python docs/relations.py > docs/relations.md

bench: compiled
	$(BIN)/python -m benchmarks.speed

simulate: .venv/installed
	$(BIN)/python -m benchmarks.simulation

# As an installed copy is, even where Python is told to write no bytecode.
compiled: .venv/installed
	$(BIN)/python -m compileall -q dermhouse

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[embed,cluster]' --group dev
	touch $@
