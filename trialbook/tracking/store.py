"""Opening MLflow's store."""

import os
from contextlib import closing
from pathlib import Path

import mlflow
import sqlalchemy
from filelock import FileLock
from mlflow.store.db.utils import _initialize_tables

from trialbook.tracking.location import sqlite_file


def open_client() -> mlflow.MlflowClient:
    file = sqlite_file(mlflow.get_tracking_uri())
    if not file:
        return mlflow.MlflowClient()
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        if not file.exists():
            create_sqlite_store(file)
        return mlflow.MlflowClient()


def create_sqlite_store(file: Path) -> None:
    """MLflow builds a store by running every migration on it, and one that is killed halfway
    never opens again. So it is built in memory, which is also faster, and moved into place."""
    engine = sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.StaticPool)
    _initialize_tables(engine)
    draft = file.with_name(f"{file.name}.new")
    with closing(engine.raw_connection()) as connection, draft.open("wb") as written:
        written.write(connection.serialize())
        written.flush()
        os.fsync(written.fileno())
    engine.dispose()
    draft.replace(file)
