import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def results(request, tmp_path_factory):
    """Work in the released store that lies in the module's `HERE`, and give its runs' results."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(request.module.HERE / "store.tar.xz") as archive:
        archive.extractall(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        yield json.loads(Path("results.json").read_text())
