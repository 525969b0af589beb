# Needs only Python 3.11 or later, pip and make. Everything is installed into .venv.

PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

# uv installs several times faster than pip. The versions are those pinned in conda.yaml.
INSTALL = .venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python \
	--constraint .venv/pins.txt --editable

.PHONY: run ui test lint benchmark pins

run: .venv/installed  ## The main job. ARGS="-P data=table.csv -P target=label" for your own table.
	.venv/bin/mlflow run . --env-manager local $(ARGS)

ui: .venv/installed
	.venv/bin/mlflow ui

test: .venv/installed-dev  ## Three workers keep two cores busy, since many tests wait on a service.
	.venv/bin/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

benchmark: .venv/installed-dev  ## The table in docs/performance.md.
	.venv/bin/python -m benchmarks.speed $(ARGS)

pins: .venv/installed  ## Pin conda.yaml to the versions now in .venv.
	.venv/bin/python .ci/pins.py > .venv/conda.yaml && mv .venv/conda.yaml conda.yaml

.venv/pins.txt: conda.yaml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv
	sed -n 's/^      - //p' conda.yaml > $@

.venv/installed: pyproject.toml .venv/pins.txt
	$(INSTALL) .
	.venv/bin/python -m compileall -q trialbook
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	touch $@
