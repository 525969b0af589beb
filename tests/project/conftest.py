import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the project as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("trialbook", "train", "search"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("MLproject", "conda.yaml", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "The project"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def mlflow_run(store, monkeypatch):
    """A real `mlflow run`, typed in a fresh folder with MLflow's default store."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(entry_point, project=ROOT, tracking_uri=None, **parameters):
        words = ["mlflow", "run", str(project), "-e", entry_point, "--env-manager", "local"]
        words += [word for name, value in parameters.items() for word in ("-P", f"{name}={value}")]
        environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri or ""}
        if not tracking_uri:
            del environment["MLFLOW_TRACKING_URI"]
        return subprocess.run(words, env=environment, capture_output=True, text=True)

    return run
