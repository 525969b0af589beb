"""Opening MLflow's store."""

import logging
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, nullcontext, suppress
from functools import cache
from pathlib import Path

import mlflow
import sqlalchemy
from alembic.runtime.migration import MigrationContext
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from trialbook.errors import InputError, one_line, root_reason
from trialbook.runtime.whole_file import replacing
from trialbook.tracking.launcher import LAUNCHERS_OWN
from trialbook.tracking.location import (
    ARTIFACTS,
    artifact_location,
    is_remote,
    sqlite_file,
    tracking_uri,
)

_LARGE_BYTES = 10_000_000  # about a thousand runs


def prepare_own_process() -> None:
    """Do MLflow's first-time work now, while the trials run, and not once the user is waiting."""
    with suppress(Exception), tempfile.TemporaryDirectory() as scratch:
        logging.getLogger("mlflow").setLevel(logging.CRITICAL)
        mlflow.pyfunc.save_model(
            f"{scratch}/model", loader_module="unused", pip_requirements=["numpy"]
        )


def open_client() -> mlflow.MlflowClient:
    uri = tracking_uri()
    if uri != mlflow.get_tracking_uri():  # MLflow would take a part of the password for the host
        mlflow.set_tracking_uri(uri)
    file = sqlite_file(uri)
    if file and file.exists() and _was_launched_by_this_mlflow():
        return mlflow.MlflowClient()
    if file:
        from filelock import FileLock

        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock") if os.access(file.parent, os.W_OK) else nullcontext():
            if not file.exists():
                create_sqlite_store(file)
                # The default experiment is made now, with its artifacts beside the database.
                SqlAlchemyStore(uri, artifact_location(file.parent / ARTIFACTS))
            return _guarding_schema(file)
    if uri.startswith(("postgresql", "mysql", "mssql")):
        # MLflow would try an absent database again and again, for minutes.
        try:
            sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
        except ImportError as error:
            raise InputError(
                f"MLFLOW_TRACKING_URI needs the database driver {error.name}. Install it; "
                "trialbook[postgres] has PostgreSQL's."
            ) from None
    try:
        return mlflow.MlflowClient()
    except MlflowException as error:
        if is_remote(uri):
            raise
        raise InputError(
            f"MLflow takes {uri} for a store of plain files, as its older versions made, and "
            f"refuses it: {one_line(error)[:400]} To leave it as it is, set "
            "MLFLOW_TRACKING_URI=sqlite:///mlflow.db."
        ) from None


def analyze_if_large(file: Path) -> None:
    """Without statistics on its indexes, SQLite sorts runs by a metric in quadratic time. Those of
    a small store would mislead it later, and a busy or read-only store does without."""
    if file.stat().st_size >= _LARGE_BYTES:
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(file, timeout=0.5)) as connection,
        ):
            connection.executescript("PRAGMA analysis_limit = 1000; ANALYZE")


def _was_launched_by_this_mlflow() -> bool:
    """The launcher has just opened the store, so its schema needs no guarding."""
    return LAUNCHERS_OWN in os.environ


def _guarding_schema(file: Path) -> mlflow.MlflowClient:
    """A newer MLflow migrates a store as it opens it, and no older one can open it after."""
    found = _revision(file)
    own = _own_revision()
    if found in (own, None):
        return mlflow.MlflowClient()
    copy = file.with_name(f"{file.name}.{found}.bak")
    is_new = not copy.exists()
    if is_new:
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(copy)) as backup:
            source.backup(backup)
    try:
        client = mlflow.MlflowClient()
    except Exception as error:
        if is_new and _revision(file) == found:
            copy.unlink()
        own_copy = file.with_name(f"{file.name}.{own}.bak")
        or_copy = f", or put {own_copy.name} in its place" if own_copy.exists() else ""
        raise InputError(
            f"The store {file} was last opened by another version of MLflow than this one, "
            f"{mlflow.__version__}: {root_reason(error)[:160]}. If that was a newer one, use "
            f"it{or_copy}. If it was an older one, copy the file and run `mlflow db upgrade "
            f"sqlite:///{file}`."
        ) from None
    if _revision(file) != found:
        from trialbook.runtime.progress import say

        say(
            f"MLflow {mlflow.__version__} has migrated {file}, which older versions can no longer "
            f"open. The store as it was is kept in {copy.name}."
        )
    return client


def _revision(file: Path) -> str | None:
    url = sqlalchemy.URL.create("sqlite", database=str(file))
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


@cache
def _own_revision() -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "empty.db").write_bytes(_empty_store())
        return _revision(Path(scratch, "empty.db"))


def create_sqlite_store(file: Path) -> None:
    """MLflow builds a store by running every migration on it, which takes a second or two, and one
    that is killed halfway never opens again. So it is built aside, once for each version of
    MLflow, and copied into place."""
    with replacing(file) as draft:
        draft.write_bytes(_empty_store())


def _empty_store() -> bytes:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    cached = cache / "trialbook" / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError):
        return cached.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", f"sqlite:///{scratch}/empty.db"]
        done = subprocess.run(upgrade, capture_output=True, text=True, cwd=scratch)
        if done.returncode:
            raise OSError(done.stderr.strip().rpartition("\n")[2])
        empty = Path(scratch, "empty.db").read_bytes()
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with replacing(cached) as draft:
            draft.write_bytes(empty)
    return empty
