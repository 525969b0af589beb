"""`mlflow run` by an older or a newer MLflow, on an older Python, and also from a git URL."""

import json
import os
import sys
from importlib import metadata
from pathlib import Path

import pytest

from benchmarks.simulations.churn import customers
from tests.conftest import ROOT
from tests.support.environments import call, install, new_environment, older_python

LOOK = """
import json, mlflow
client = mlflow.MlflowClient()
runs = client.search_runs(["0"], "tags.`mlflow.project.entryPoint` != ''")
version = client.get_model_version_by_alias("churn", "live")
print(json.dumps({
    "runs": {run.data.tags["trialbook.kind"]: run.info.status for run in runs},
    "model": mlflow.artifacts.download_artifacts(f"models:/churn/{version.version}"),
}))
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """The launcher's. The second test upgrades it."""
    return new_environment(tmp_path_factory.mktemp("launcher"), older_python() or sys.executable)


# The other tests of this folder are launched by the project's own version.
@pytest.mark.parametrize("wanted", ["mlflow==3.10.0", "mlflow<4"], ids=["older", "newest"])
def test_the_store_stays_the_launchers_own(python, wanted, repository, tmp_path, monkeypatch):
    install(python, "--upgrade", wanted, "gitpython<3.3")  # see pyproject.toml
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    # The project's own Python comes first on the path, as in an environment that MLflow built.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    customers(200).to_csv("customers.csv", index=False)
    customers(100, seed=1).to_csv("later.csv", index=False)

    def launch(project, entry_point, **parameters):
        words = ["run", project, "-e", entry_point, "--env-manager", "local", "-P", "no_plots=true"]
        for name, value in parameters.items():
            words += ["-P", f"{name}={value}"]
        return call(python.with_name("mlflow"), *words)

    given = {"data": "customers.csv", "families": "logistic,svm", "register": "churn@live"}
    printed = launch(repository.as_uri(), "main", trials=1, folds=2, **given)
    assert all(words in printed for words in ("logistic", "svm", "blend", "models:/m-"))
    assert "log loss" in launch(ROOT, "evaluate", model="models:/churn@live", data="later.csv")

    seen = json.loads(call(python, "-c", LOOK))
    assert seen["runs"] == {"compare": "FINISHED", "evaluate": "FINISHED"}
    assert not list(Path().glob("*.bak"))
    assert f"=={metadata.version('mlflow')}" in Path(seen["model"], "requirements.txt").read_text()
