# Needs only Python 3.14 or later, pip and make. Everything is installed into .venv.

# The tests need the version in .python-version: CatBoost and ONNX Runtime have no build for 3.15.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

# uv installs several times faster than pip. The versions are those pinned in conda.yaml.
INSTALL = .venv/bin/uv pip install --quiet --python .venv/bin/python
# Compiled code imports three times as fast. The libraries' own tests are a quarter of their code.
COMPILE = -.venv/bin/python -W ignore -m compileall -qq -j 0 -x '/site-packages/.*/tests/' .venv/lib trialbook

.PHONY: run ui test test-main test-catboost test-chronos test-quick lint benchmark pins stub

run: .venv/installed  ## The main job. ARGS="-P data=table.csv -P target=label" for your own table.
	.venv/bin/mlflow run . --env-manager local $(ARGS)

ui: .venv/installed
	.venv/bin/mlflow ui

# Three workers keep two cores busy, since many tests wait on a service. CatBoost and Chronos are
# extras, so each is kept off the path of all tests but its own.
PYTEST = pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder
CATBOOST_TESTS = tests/families tests/features tests/exporting tests/project/test_declarations.py -k catboost
OLDER = OLDER_PYTHON=$(CURDIR)/.venv/older/bin/python

test: test-main $(if $(ARGS),,test-catboost test-chronos)

test-main: .venv/installed-dev .venv/installed-older
	$(OLDER) .venv/bin/$(PYTEST) $(ARGS)

test-catboost: .venv/installed-dev .venv/installed-older .venv/catboost
	$(OLDER) PYTHONPATH=.venv/catboost .venv/bin/pytest $(CATBOOST_TESTS)

test-chronos: .venv/installed-dev .venv/chronos  ## It downloads PyTorch, and 0.5 GB of weights from Hugging Face.
	OMP_NUM_THREADS=1 PYTHONPATH=.venv/chronos .venv/bin/pytest tests/problems/series/test_chronos.py

test-quick: .venv/installed-dev  ## The packages that need no service, browser or MLflow store.
	.venv/bin/$(PYTEST) $(addprefix tests/,options io data tasks features selection tuning fitting problems)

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
	$(INSTALL) --constraint .venv/pins.txt --editable .
	$(COMPILE)
	touch $@

# The pins overrule scikit-survival, which asks for an older scikit-learn than it needs to.
.venv/installed-dev: .venv/installed
	$(INSTALL) --override .venv/pins.txt --editable '.[dev]'
	$(COMPILE)
	touch $@

.venv/catboost: .venv/pins.txt
	$(INSTALL) --compile-bytecode --target $@ --no-deps catboost six
	touch $@

.venv/chronos: .venv/pins.txt
	sed 's/[=; ].*//' .venv/pins.txt > .venv/pinned-names.txt
	$(INSTALL) --target $@ --excludes .venv/pinned-names.txt chronos-forecasting
	touch $@

# An older Python stands for a user's other programs: an MLflow that launches the project, and the
# oldest ONNX Runtime that docs/export.md promises. Without one, their tests are skipped.
.venv/installed-older: .venv/pins.txt
	-.venv/bin/uv venv --quiet --clear --no-project --no-python-downloads --python '>=3.10,<3.14' .venv/older
	-.venv/bin/uv pip install --quiet --python .venv/older/bin/python onnxruntime==1.21.0
	touch $@
