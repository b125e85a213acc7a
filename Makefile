PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# torch needs OpenAI's triton, a 290 MB compiler that is unrelated to NVIDIA's server, only for a GPU.
GPU_ONLY := $(if $(shell command -v nvidia-smi),,triton)
COMPILE := $(BIN)/uv pip compile --quiet --upgrade --no-header --no-annotate

.PHONY: demo test test-quick setup lint constraints

demo: .venv/installed-runtime
	$(BIN)/bildtext demo --stay 15

test: setup
	$(BIN)/pytest

test-quick: .venv/installed
	$(BIN)/pytest -m "not server and not slow"

setup: .venv/installed
	$(BIN)/bildtext fetch

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# Pins the newest versions that pyproject.toml allows. Triton's Python gets the same ones, except for numpy and torch.
constraints: $(BIN)/uv
	$(COMPILE) --universal --extra dev pyproject.toml --output-file constraints.txt
	grep -v '^numpy=' constraints.txt > .venv/triton-constraints.txt
	printf 'torch\ntorchvision\n' | $(COMPILE) --python-version 3.12 --python-platform linux --group triton --excludes - \
		--constraints .venv/triton-constraints.txt --output-file workers/bildtext/local/triton-requirements.txt

# The demo does without the tools for tests and training.
.venv/installed: EXTRAS := [dev]
.venv/installed .venv/installed-runtime: pyproject.toml constraints.txt $(BIN)/uv
	echo $(GPU_ONLY) | $(BIN)/uv pip install --python $(BIN)/python --constraints constraints.txt --excludes - \
		--compile-bytecode --editable '.$(EXTRAS)'
	$(BIN)/python -m compileall -q workers training
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install uv
