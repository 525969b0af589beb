"""Where MLflow's store is, known without the seconds that importing MLflow takes."""

import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from trialbook.errors import without_passwords

_DEFAULT_FILE = "mlflow.db"
ARTIFACTS = "mlruns"  # the folder of a local store's artifacts


class Launcher(NamedTuple):
    folder: Path
    command: list[str]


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


def launcher() -> Launcher | None:
    """The process that runs the project in the working folder through MLflow, if there is one."""
    run_id = os.environ.get("MLFLOW_RUN_ID")
    if not run_id or not Path("MLproject").exists():
        return None
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            if process.environ().get("MLFLOW_RUN_ID") != run_id:
                return Launcher(Path(process.cwd()), process.cmdline())
    return None


def callers_folder() -> Path:
    """The working folder; under `mlflow run`, which moves to the project's, its caller's."""
    return found.folder if (found := launcher()) else Path.cwd()


def run_link(experiment_id: str, run_id: str) -> str:
    """On the server, or where `ui_command` listens."""
    uri = tracking_uri()
    server = (
        re.sub(r"://[^/]*@", "://", uri).rstrip("/")
        if uri.startswith("http")
        else "http://127.0.0.1:5000"
    )
    return f"{server}/#/experiments/{experiment_id}/runs/{run_id}"


def beside_store(location: str) -> Path | None:
    """Where artifacts that were recorded elsewhere would lie beside a local store. MLflow records
    absolute paths, so they still name the old place after its folder is moved or copied."""
    file = sqlite_file(tracking_uri())
    path = local_path(location)
    if (
        not (file and path and (root := folder_of_store(path)))
        or root.resolve() == file.parent.resolve()
    ):
        return None
    return file.parent / path.relative_to(root)


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlparse(location).path))
    return Path(location) if location.startswith("/") else None


def folder_of_store(artifacts: Path) -> Path | None:
    return next((each.parent for each in artifacts.parents if each.name == ARTIFACTS), None)


def ui_command() -> str:
    """The command that shows the runs; empty where a server does."""
    uri = tracking_uri()
    if uri.startswith("http"):
        return ""
    if sqlite_file(uri) == callers_folder() / _DEFAULT_FILE:
        return "mlflow ui"
    return f"mlflow ui --backend-store-uri {shlex.quote(without_passwords(uri))}"
