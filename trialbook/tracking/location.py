"""Where MLflow's store is, known without the seconds that importing MLflow takes."""

import os
import shlex
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

from trialbook.problems import without_passwords

_DEFAULT_FILE = "mlflow.db"


def tracking_uri() -> str:
    if "mlflow" in sys.modules:
        return sys.modules["mlflow"].get_tracking_uri()
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path(_DEFAULT_FILE).absolute()}"


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith("sqlite:///"):
        return None
    return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).absolute()


def is_remote(uri: str) -> bool:
    return urlparse(uri).scheme not in ("", "file", "sqlite")


def studies_folder() -> Path:
    """Beside a store on this machine, or else in the folder that the user works in."""
    file = sqlite_file(tracking_uri())
    return (file.parent if file else callers_folder()) / "optuna-studies"


def callers_folder() -> Path:
    """The working folder; under `mlflow run`, which moves to the project's, its caller's."""
    if run_id := os.environ.get("MLFLOW_RUN_ID"):
        import psutil

        try:
            for process in psutil.Process().parents():
                if process.environ().get("MLFLOW_RUN_ID") != run_id:
                    started_by_mlflow = Path("MLproject").exists()
                    return Path(process.cwd()) if started_by_mlflow else Path.cwd()
        except psutil.Error:
            pass
    return Path.cwd()


def ui_command() -> str:
    """The command that shows the runs, or the address of the server that does."""
    uri = tracking_uri()
    if uri.startswith("http"):
        return without_passwords(uri)
    if sqlite_file(uri) == callers_folder() / _DEFAULT_FILE:
        return "mlflow ui"
    return f"mlflow ui --backend-store-uri {shlex.quote(without_passwords(uri))}"
