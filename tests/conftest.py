import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

from trialbook.runtime.background import collect_less_often

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# Tests run side by side, and threads that spin while they wait would slow them many times over.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="passive")
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"):
    os.environ.pop(name, None)

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

pytest_plugins = [
    "tests.support.prediction_fixtures",
    "tests.support.quick_stores",
    "tests.support.table_fixtures",
]

ROOT = Path(__file__).resolve().parents[1]
SLOW = (
    *("contract", "durability", "invariants", "project", "reporting", "tracking", "tuning"),
    *("workflows", "test_notebooks.py", "test_ui.py"),
)

collect_less_often()


def pytest_collection_modifyitems(items):
    """The slow tests go first, so that no worker is left alone with them."""
    items.sort(key=lambda item: item.path.relative_to(ROOT / "tests").parts[0] not in SLOW)


@pytest.fixture(scope="session")
def tables():
    """The folder of real public tables, which is kept beside the project."""
    folder = ROOT.parent / "shared" / "tables"
    if not folder.is_dir():
        pytest.skip("the public tables are not at ../shared/tables")
    for manifest in (folder / "manifest.json", folder / "wider" / "manifest.json"):
        files = [manifest.with_name(entry["file"]) for entry in json.loads(manifest.read_text())]
        assert not [file.name for file in files if not file.exists()], "some tables are missing"
    return folder


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """An MLflow store with no runs, to copy: making one takes seconds."""
    from trialbook.tracking.store import create_sqlite_store

    file = tmp_path_factory.mktemp("empty") / "mlflow.db"
    create_sqlite_store(file)
    return file


@pytest.fixture(scope="session")
def working_in(empty_store):
    """A context that works in a folder with a store of its own, and gives a client of it."""
    import mlflow

    @contextmanager
    def enter(folder):
        shutil.copy(empty_store, folder)
        uri = f"sqlite:///{folder / 'mlflow.db'}"
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            patch.setenv("MLFLOW_TRACKING_URI", uri)
            yield mlflow.MlflowClient(uri)

    return enter


@pytest.fixture(scope="module")
def module_store(working_in, tmp_path_factory):
    """One store and folder for all the tests of a module."""
    with working_in(tmp_path_factory.mktemp("module")) as client:
        yield client


@pytest.fixture
def store(working_in, tmp_path):
    with working_in(tmp_path) as client:
        yield client
