"""Where MLflow's store is, known without the seconds that importing MLflow takes."""

import os
import re
import shlex
import sys
from pathlib import Path
from urllib.parse import quote, unquote, urlparse

from trialbook.io.urls import escaped_url
from trialbook.logins import split_login, without_secrets
from trialbook.tracking.launcher import launcher

_DEFAULT_FILE = "mlflow.db"
_DEFAULT_SERVER = "http://127.0.0.1:5000"  # where `mlflow ui` listens
STORE_REMEDY = "Check MLFLOW_TRACKING_URI."
ARTIFACTS = "mlruns"  # the folder of a local store's artifacts


def tracking_uri() -> str:
    if "mlflow" in sys.modules:
        return escaped_url(sys.modules["mlflow"].get_tracking_uri())
    default = f"sqlite:///{quote(str(Path(_DEFAULT_FILE).absolute()))}"
    return escaped_url(os.environ.get("MLFLOW_TRACKING_URI") or default)


def store_exists() -> bool:
    """A server or a database is taken to exist."""
    file = sqlite_file(tracking_uri())
    return not file or file.exists()


def sqlite_file(uri: str) -> Path | None:
    if not uri.startswith("sqlite:///"):
        return None
    return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).absolute()


def is_remote(uri: str) -> bool:
    return urlparse(uri).scheme not in ("", "file", "sqlite")


def studies_folder() -> Path:
    """Studies lie beside a store on this machine, or else in the folder that the user works in."""
    file = sqlite_file(tracking_uri())
    folder = file.parent if file else callers_folder()
    return folder / "optuna-studies"


def callers_folder() -> Path:
    """Give the working folder; under `mlflow run`, which moves to the project's, its caller's."""
    found = launcher()
    return found.folder if found else Path.cwd()


def run_link(experiment_id: str, run_id: str) -> str:
    """Give the run's page on the server, or where `ui_command` listens."""
    uri = tracking_uri()
    server = _DEFAULT_SERVER
    if uri.startswith("http"):
        scheme, _, after_scheme = uri.partition("://")
        _, address = split_login(after_scheme)
        server = f"{scheme}://{address.partition('?')[0].rstrip('/')}"
    # Without this, the UI opens in its mode for GenAI, which has no page of models.
    return f"{server}/#/experiments/{experiment_id}/runs/{run_id}?workflowType=machine_learning"


def artifact_location(folder: Path) -> str:
    """MLflow reads even a plain path as a URL, so one with `%`, `?` or `#` is given as a URL."""
    return folder.as_uri() if re.search("[%?#]", str(folder)) else str(folder)


def local_path(location: str) -> Path | None:
    """Give the folder that MLflow takes an artifact location for, if it is on this machine."""
    if location.startswith("file:"):
        return Path(unquote(urlparse(location).path))
    return Path(unquote(location)) if location.startswith("/") else None


def beside_store(location: str) -> Path | None:
    """Say where artifacts that were recorded elsewhere would lie beside a local store.

    MLflow records absolute paths, which still name the old place after a move or a copy.
    """
    file = sqlite_file(tracking_uri())
    path = local_path(location)
    if not file or not path:
        return None
    root = folder_of_store(path)
    if not root or root.resolve() == file.parent.resolve():
        return None
    return file.parent / path.relative_to(root)


def local_folder(location: str) -> Path | None:
    """Find the artifacts on this machine: beside the store if they are there, as after a move."""
    for folder in (beside_store(location), local_path(location)):
        if folder and folder.exists():
            return folder
    return None


def folder_of_store(artifacts: Path) -> Path | None:
    return next((folder.parent for folder in artifacts.parents if folder.name == ARTIFACTS), None)


def ui_command() -> str:
    """Give the command that shows the runs, or nothing where a server does."""
    uri = tracking_uri()
    if uri.startswith("http"):
        return ""
    if sqlite_file(uri) == callers_folder() / _DEFAULT_FILE:
        return "mlflow ui"
    return f"mlflow ui --backend-store-uri {shlex.quote(without_secrets(uri))}"
