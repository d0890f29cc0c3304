PYTHON ?= python3
BIN := .venv/bin
CONDA := $(shell command -v micromamba || command -v conda)

.PHONY: demo test lint install lock tools image

demo: install
	$(BIN)/cloudmap demo out/demo

test: install $(if $(CONDA),.tools/minio/bin/minio $(if $(CI),tools))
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

# 2.3 GB for the tests of deploy/ and infra/, which skip without it. CI always fetches it.
tools: .tools/kubernetes/bin/helm .tools/tofu/bin/tofu

FETCH = $(or $(CONDA),$(error $@ needs micromamba or conda)) create --yes --quiet --prefix $(abspath $(@D)/..) --override-channels --channel conda-forge

.tools/minio/bin/minio:
	$(FETCH) minio-server

.tools/kubernetes/bin/helm:
	$(FETCH) kubernetes-helm kubernetes-server kubernetes-client etcd

.tools/tofu/bin/tofu:
	$(FETCH) opentofu tflint terraform-provider-aws terraform-provider-helm terraform-provider-kubernetes

# Builds the image with buildah, and runs the demo in it. BUILD passes options to the build.
IMAGE ?= localhost/cloudmap
BUILDAH ?= buildah
image:
	$(BUILDAH) bud $(BUILD) --file deploy/Dockerfile --tag $(IMAGE) .
	container=$$($(BUILDAH) from --pull-never $(IMAGE)) && trap "$(BUILDAH) rm $$container" EXIT \
		&& $(BUILDAH) run $$container -- sh -c 'id && cloudmap demo /tmp/demo'

# Needs uv. Its compiled output, unlike uv.lock, names no registry.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml --output-file requirements.lock
