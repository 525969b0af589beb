# Needs only Python 3.11 or later, pip and make. Everything is installed into .venv.

PYTHON ?= python3
NEWEST ?= $(shell .venv/bin/uv python list --only-installed --output-format json \
	| .venv/bin/python -c 'import json, sys; print(json.load(sys.stdin)[0]["path"])')
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

# uv installs several times faster than pip. The versions are those pinned in conda.yaml.
INSTALL = .venv/bin/uv pip install --quiet --python .venv/bin/python
PINNED = --constraint .venv/pins.txt --editable
# Compiled code imports three times as fast. The libraries' own tests are a quarter of their code.
COMPILE = -.venv/bin/python -m compileall -qq -j 0 -x '/site-packages/.*/tests/' .venv/lib trialbook

.PHONY: run ui test test-main test-catboost test-chronos test-quick test-newest lint benchmark pins stub

run: .venv/installed  ## The main job. ARGS="-P data=table.csv -P target=label" for your own table.
	.venv/bin/mlflow run . --env-manager local $(ARGS)

ui: .venv/installed
	.venv/bin/mlflow ui

# Three workers keep two cores busy, since many tests wait on a service. CatBoost and Chronos are
# extras, so each is kept off the path of all tests but its own.
PYTEST = pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder
CATBOOST_TESTS = tests/families tests/features tests/exporting tests/project/test_declarations.py -k catboost
# Exported files are also run on the oldest ONNX Runtime that docs/export.md promises.
OLDEST = OLDEST_ONNXRUNTIME=$(CURDIR)/.venv/oldest-onnxruntime

test: test-main $(if $(ARGS),,test-catboost test-chronos)

test-main: .venv/installed-dev .venv/oldest-onnxruntime
	$(OLDEST) .venv/bin/$(PYTEST) $(ARGS)

test-catboost: .venv/installed-dev .venv/oldest-onnxruntime .venv/catboost
	$(OLDEST) PYTHONPATH=.venv/catboost .venv/bin/pytest $(CATBOOST_TESTS)

test-chronos: .venv/installed-dev .venv/chronos  ## It downloads 0.5 GB of weights from Hugging Face.
	OMP_NUM_THREADS=1 PYTHONPATH=.venv/chronos .venv/bin/pytest tests/problems/series/test_chronos.py

test-quick: .venv/installed-dev  ## The packages that need no service, browser or MLflow store.
	.venv/bin/$(PYTEST) $(addprefix tests/,options io data tasks features selection tuning fitting problems)

test-newest: .venv/pins.txt  ## The tests on the newest Python at hand, with no version pinned.
	.venv/bin/uv venv --quiet --clear --python "$(NEWEST)" .venv-newest
	.venv/bin/uv pip install --quiet --compile-bytecode --python .venv-newest/bin/python --editable '.[dev]'
	PATH="$(CURDIR)/.venv-newest/bin:$$PATH" $(PYTEST) $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark: .venv/installed-dev  ## The tables in docs/performance.md.
	.venv/bin/python -m benchmarks.$(or $(OF),speed) $(ARGS)

pins: .venv/installed  ## Pin conda.yaml to the versions now in .venv.
	.venv/bin/python .ci/pins.py > .venv/conda.yaml && mv .venv/conda.yaml conda.yaml

stub: .venv/installed-dev  ## Show editors the options, after a change to settings.py or api.py.
	.ci/stub

.venv/pins.txt: conda.yaml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv
	sed -n 's/^      - //p' conda.yaml > $@

.venv/installed: pyproject.toml .venv/pins.txt
	$(INSTALL) $(PINNED) .
	$(COMPILE)
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) $(PINNED) '.[dev]'
	$(COMPILE)
	touch $@

.venv/catboost: .venv/pins.txt
	$(INSTALL) --compile-bytecode --target $@ --no-deps catboost six
	touch $@

# PyTorch comes by pip, which heeds a machine's own choice of its build.
.venv/chronos: .venv/pins.txt
	.venv/bin/python -m pip install --quiet --no-compile --no-warn-conflicts --target $@ torch==2.13.0
	(echo torch; sed 's/[=; ].*//' .venv/pins.txt) > $@/excludes.txt
	$(INSTALL) --target $@ --excludes $@/excludes.txt chronos-forecasting
	touch $@

# It has no build for the newest Pythons, where its tests are skipped. In CI they would fail.
.venv/oldest-onnxruntime: .venv/pins.txt
	-$(INSTALL) --target $@ --no-deps onnxruntime==1.21.0
	touch $@
