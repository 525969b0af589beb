"""The `mlflow run` that started this process, and whose MLflow must do all work on the store.

A store's schema changes between MLflow's minor versions. An older MLflow refuses a newer store,
and a newer one migrates an older store, which the user's own MLflow then refuses. So where the
launcher's version is not ours, the process that talks to the store runs on the launcher's Python.
"""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from trialbook.errors import InputError
from trialbook.runtime.background import Interpreter

LAUNCHERS_OWN = "TRIALBOOK_ON_LAUNCHERS_PYTHON"  # set in a process that runs on that Python
_OLDEST_MAJOR_VERSION = 3  # which brought logged models
_PRINT_VERSION = "from importlib.metadata import version; print(version('mlflow'))"


class Launcher(NamedTuple):
    folder: Path
    command: list[str]
    environment: dict[str, str]


def launcher() -> Launcher | None:
    """Find the process that runs the project in the working folder through MLflow, if any does."""
    run_id = os.environ.get("MLFLOW_RUN_ID")
    return _launcher_of(run_id) if run_id else None


def launchers_python() -> Interpreter | None:
    """Give the launcher's Python if its MLflow is another version than ours."""
    found = launcher()
    # A server keeps its own schema, and its interface is the same for every client.
    if not found or os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http"):
        return None
    program = _program_of(found)
    if not program:
        return None
    version = _mlflow_version(program, tuple(found.environment.items()))
    if version in (None, metadata.version("mlflow")):
        return None
    assert version
    if int(version.partition(".")[0]) < _OLDEST_MAJOR_VERSION:
        raise InputError(
            f"This was launched by MLflow {version}, whose store cannot hold trialbook's models. "
            "Run `pip install --upgrade mlflow`."
        )
    of_the_run = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW_")}
    return Interpreter(program, found.environment | of_the_run | {LAUNCHERS_OWN: "true"})


@cache  # the command soon leaves the project's folder for the caller's
def _launcher_of(run_id: str) -> Launcher | None:
    if not Path("MLproject").exists():
        return None
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            environment = process.environ()
            if environment.get("MLFLOW_RUN_ID") != run_id:
                return Launcher(Path(process.cwd()), process.cmdline(), environment)
    return None


def _program_of(found: Launcher) -> str | None:
    """Give the Python as it was called: its real path would lie outside a virtual environment."""
    word = found.command[0] if found.command else ""
    if not re.fullmatch(r"python[\d.]*t?", os.path.basename(word), re.IGNORECASE):
        return None
    if os.path.dirname(word):
        return shutil.which(found.folder / word)
    return shutil.which(word, path=found.environment.get("PATH"))


@cache
def _mlflow_version(program: str, environment: tuple[tuple[str, str], ...]) -> str | None:
    ended = subprocess.run(
        [program, "-c", _PRINT_VERSION], env=dict(environment), capture_output=True, text=True
    )
    printed = re.search(r"^\d+\.\S+$", ended.stdout, re.MULTILINE)
    return printed[0] if printed else None
