# Each target first sets up what it needs in $(VENV), which may exist already.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Tests and tutorials compile the same functions again and again, so their processes share a cache.
CACHED := JAX_COMPILATION_CACHE_DIR="$${JAX_COMPILATION_CACHE_DIR:-$(CURDIR)/.jax_cache}" \
	JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0
ON_PATH := PATH="$(abspath $(BIN)):$$PATH"

# The tests of `make versions`, which between them use every dependency.
QUICK := cohjax/model.py tests/text/test_prose.py tests/text/test_formats.py \
	tests/cli/test_commands.py::test_explain_and_insert_report_on_one_document \
	tests/cli/test_process.py::test_a_truncated_cache_entry_is_replaced \
	tests/inference/test_gibbs.py::test_numpyro_runs_the_sampler_on_a_corpus_as_it_was_dealt \
	tests/encoder/test_transformer.py \
	tests/models/test_pair_network.py::test_training_moves_every_weight \
	tests/report/test_display.py::test_the_terminal_shows_every_part_and_leaves_markup_alone

.PHONY: demo test docs lint versions versions-lowest versions-newest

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

versions: versions-lowest versions-newest

# The newest JAX needs a newer Python than the oldest that cohjax allows. uv finds or fetches each.
versions-lowest: WITH := --python 3.11
versions-lowest: RESOLUTION := lowest-direct
versions-newest: WITH := --python 3.13
versions-newest: RESOLUTION := highest
versions-lowest versions-newest: INSTALL = $(BIN)/uv pip install --quiet --python $(VENV)/$@
versions-lowest versions-newest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --seed $(WITH) $(VENV)/$@
	$(INSTALL) --only-binary :all: --resolution $(RESOLUTION) --requirements pyproject.toml
	$(INSTALL) --editable . hypothesis pytest
	$(VENV)/$@/bin/python scripts/install_pipeline.py
	$(CACHED) $(VENV)/$@/bin/python -m pytest --quiet -p no:cacheprovider $(QUICK) $(ARGS)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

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
