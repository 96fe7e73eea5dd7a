# `make run` trains on the simulated geyser; `make run ARGS="site.streams=... site.eruptions=..."` on your files.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable

.PHONY: run ui test lint bench

run: .venv/.product
	$(BIN)/eruptcast train $(ARGS)

ui: .venv/.product
	$(BIN)/eruptcast ui $(ARGS)

test: .venv/.tools
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.tools
	$(BIN)/python -m benchmarks.width $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.product: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/.tools: pyproject.toml | $(BIN)/uv
	$(INSTALL) ".[test,lint,bench]"
	touch $@
