"""Opening MLflow's store."""

import os
import sys
import uuid
from contextlib import closing, suppress
from pathlib import Path

import mlflow
import sqlalchemy
from filelock import FileLock
from mlflow.store.db.utils import _initialize_tables

from trialbook.tracking.location import sqlite_file


def prepare_own_process() -> None:
    """Set up a process that only logs, and spare it work that MLflow does for a person's sake."""
    import mlflow.pyfunc  # now, while the trials run, and not once the user is waiting
    import mlflow.utils.environment

    # Imported only to ask whether this is a notebook.
    sys.modules["IPython"] = None  # type: ignore[assignment]
    # Reads every installed package's list of files, for a warning that we do not show.
    vars(mlflow.utils.environment)["warn_dependency_requirement_mismatches"] = lambda _: None


def open_client() -> mlflow.MlflowClient:
    uri = mlflow.get_tracking_uri()
    if file := sqlite_file(uri):
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"):
            if not file.exists():
                create_sqlite_store(file)
            return mlflow.MlflowClient()
    if uri.startswith(("postgresql", "mysql", "mssql")):
        # MLflow would try an absent database again and again, for minutes.
        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
    return mlflow.MlflowClient()


def create_sqlite_store(file: Path) -> None:
    """MLflow builds a store by running every migration on it, which takes a second or two, and one
    that is killed halfway never opens again. So it is built in memory, once for each version of
    MLflow, and copied into place."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    cached = cache / "trialbook" / f"empty-mlflow-{mlflow.__version__}.db"
    try:
        empty = cached.read_bytes()
    except OSError:
        empty = _empty_store()
        with suppress(OSError):
            cached.parent.mkdir(parents=True, exist_ok=True)
            _write_whole(cached, empty)
    _write_whole(file, empty)


def _empty_store() -> bytes:
    engine = sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.StaticPool)
    _initialize_tables(engine)
    with closing(engine.raw_connection()) as connection:
        empty = connection.serialize()
    engine.dispose()
    return empty


def _write_whole(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{file.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as written:
            written.write(content)
            written.flush()
            os.fsync(written.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
