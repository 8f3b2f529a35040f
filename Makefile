PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --constraint envs/constraints.txt
IN_PARALLEL = --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test lint test-cnn test-floors test-install test-kills test-slurm

install: $(VENV)/.installed

demo: install
	$(BIN)/python -m retinaflow.demo config/config.yaml
	$(BIN)/retinaflow run config/config.yaml --directory . --cores all

test: lint
	$(BIN)/pytest $(IN_PARALLEL)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint --directory tests/data/lint --configfile tests/data/lint/config.yaml

test-cnn: $(VENV)/.dev
	$(INSTALL) --editable '.[cnn]'
	$(BIN)/pytest -m cnn

# The whole suite on the oldest release of each library that pyproject.toml allows.
test-floors: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-floors
	$(BIN)/uv pip install --quiet --python .venv-floors --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv-floors --editable '.[dev,vendor]'
	.venv-floors/bin/pytest $(IN_PARALLEL)

test-install: $(VENV)/.dev
	$(BIN)/pytest -m install

test-kills: $(VENV)/.dev
	$(BIN)/pytest -m kills

test-slurm: $(VENV)/.dev
	tests/workflow/with-slurm $(BIN)/pytest -m slurm

$(VENV)/.installed: pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[slurm]'
	touch $@

# The tests compare with OCT-Converter. Its dependencies would bring an OpenCV that needs libGL.
$(VENV)/.dev: $(VENV)/.installed
	$(INSTALL) --editable '.[dev,vendor]'
	$(INSTALL) --no-deps oct-converter
	touch $@
