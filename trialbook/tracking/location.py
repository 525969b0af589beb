"""Where MLflow's store is, known without the seconds that importing MLflow takes."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from trialbook.errors import without_passwords

_DEFAULT_FILE = "mlflow.db"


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


def ui_command() -> str:
    """The command that shows the runs, or the address of the server that does."""
    uri = tracking_uri()
    if uri.startswith("http"):
        return without_passwords(uri)
    if sqlite_file(uri) == callers_folder() / _DEFAULT_FILE:
        return "mlflow ui"
    return f"mlflow ui --backend-store-uri {shlex.quote(without_passwords(uri))}"
