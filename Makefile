PYTHON ?= python3
BIN := .venv/bin
CONDA := $(shell command -v micromamba || command -v conda)

.PHONY: demo test lint install lock

demo: install
	$(BIN)/cloudmap demo out/demo

test: install $(if $(CONDA),.tools/minio/bin/minio)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "cloudmap needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

.tools/minio/bin/minio:
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.tools/minio --override-channels --channel conda-forge minio-server

# Needs uv. Its compiled output, unlike uv.lock, names no registry.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml --output-file requirements.lock
