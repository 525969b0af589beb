"""The one way to the process that talks to MLflow, for those who have a question to ask."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pkgutil import resolve_name
from typing import Any

from trialbook.errors import InputError
from trialbook.runtime.background import Subprocess
from trialbook.tracking.launcher import launchers_python
from trialbook.tracking.location import sqlite_file, tracking_uri
from trialbook.tracking.messages import Query, Reply, StoreError

ANSWER = "trialbook.tracking.queries:answer"
# A `Tracker` that has a process of its own lends it, which spares this one the import of MLflow.
TRACKERS_ANSWER: ContextVar[Callable[[Query], Any] | None] = ContextVar("answer", default=None)

# We retry for ourselves: MLflow would block for minutes, and could create a run twice.
_ENVIRONMENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_UV_AUTO_DETECT": "false",  # a model's needs are not those of the folder's project
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def store_process() -> Subprocess:
    """Start a process whose MLflow can open the store."""
    unset = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    return Subprocess(unset, launchers_python())


def ask(query: Query[Reply], what: str, remedy: str, needs_store: bool = True) -> Reply:
    """Put a question to the store. A failure is told as that of `what`, with the remedy."""
    file = sqlite_file(tracking_uri())
    if needs_store and file and not file.exists():
        raise InputError(f"{what} cannot be found: there is no store at {file}. {remedy}")
    try:
        return _answer(query)
    except StoreError as error:
        raise InputError(f"{what} cannot be loaded: {error.args[0]}. {remedy}") from None


def _answer(query: Query[Reply]) -> Reply:
    trackers_answer = TRACKERS_ANSWER.get()
    if trackers_answer:
        return trackers_answer(query)
    if launchers_python():
        with closing(store_process()) as process:
            return process.call(ANSWER, query)
    answer = resolve_name(ANSWER)
    with impatient_mlflow():
        return answer(query)


@contextmanager
def impatient_mlflow() -> Iterator[None]:
    """Apply `_ENVIRONMENT` to this process for a while, and put MLflow's log level back after."""
    logger = logging.getLogger("mlflow")
    added = _ENVIRONMENT.keys() - os.environ.keys()
    level = logger.level
    os.environ.update({name: _ENVIRONMENT[name] for name in added})
    try:
        yield
    finally:
        logger.setLevel(level)
        for name in added:
            os.environ.pop(name, None)
