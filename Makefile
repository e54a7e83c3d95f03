# Each target first sets up what it needs in $(VENV), which may exist already.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Tests and tutorials compile the same functions again and again, so their processes share a cache.
CACHED := JAX_COMPILATION_CACHE_DIR="$${JAX_COMPILATION_CACHE_DIR:-$(CURDIR)/.jax_cache}" \
	JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0
ON_PATH := PATH="$(abspath $(BIN)):$$PATH"

.PHONY: demo test docs lint

demo: $(VENV)/.has-cohjax
	@printf '\nAn invented page with two faults, checked:\n\n'
	$(BIN)/cohjax check examples/guide.md
	@printf '\nAn invented accident report, shuffled:\n\n'
	@cat examples/shuffled.txt
	@printf '\nThe same sentences, put in order:\n\n'
	$(BIN)/cohjax order examples/shuffled.txt -m aviation

test: $(VENV)/.has-dev
	$(CACHED) $(BIN)/python -m pytest -n 2 $(ARGS)

docs: $(VENV)/.has-dev
	$(CACHED) $(ON_PATH) $(BIN)/python -m mkdocs build --strict

lint: $(VENV)/.has-dev
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m mypy

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("cohjax needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-cohjax: TARGET := .
$(VENV)/.has-dev: TARGET := .[dev]
$(VENV)/.has-cohjax $(VENV)/.has-dev: pyproject.toml | $(BIN)/python
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip
	$(BIN)/python -m pip install --quiet --editable '$(TARGET)'
	$(BIN)/python scripts/install_pipeline.py
	@touch $(VENV)/.has-cohjax $@
