# `make run` trains on the simulated geyser; `make run ARGS="site.streams=... site.eruptions=..."` on your files.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable

QUICK_TESTS := tests/test_smoke.py tests/test_stored.py tests/data/io/test_tables.py tests/data/io/test_output.py
NEWEST_PYTHON ?= 3.14

.PHONY: run ui test test-floors test-newest lint bench

run: .venv/.product
	$(BIN)/eruptcast train $(ARGS)

ui: .venv/.product
	$(BIN)/eruptcast ui $(ARGS)

test: .venv/.tools
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# A quick test with the oldest version of each dependency that pyproject.toml allows.
test-floors: | $(BIN)/uv
	$(call test_in,.venv/floors,$(BIN)/python,lowest-direct)

# The same with the newest versions, on the newest Python that they allow. uv finds or fetches that Python.
test-newest: | $(BIN)/uv
	$(call test_in,.venv/newest,$(NEWEST_PYTHON),highest)

define test_in
	$(BIN)/uv venv --quiet --clear --python $(2) $(1)
	$(BIN)/uv pip install --quiet --python $(1) --resolution $(3) .
	$(BIN)/uv pip install --quiet --python $(1) pytest hypothesis
	$(1)/bin/pytest --quiet -p no:cacheprovider $(QUICK_TESTS)
endef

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
