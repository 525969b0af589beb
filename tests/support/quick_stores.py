"""Spares the tests' own process some of MLflow's work, on which no result depends.

The processes that tests start, and kill, do all of it.
"""

import sqlite3
from contextlib import suppress
from functools import cache
from importlib import metadata

import pytest
import sqlalchemy
from alembic.script import ScriptDirectory


@pytest.fixture(scope="session", autouse=True)
def _quick_stores():
    heads = {}
    get_heads = ScriptDirectory.get_heads

    def remembered_heads(scripts):
        """Each new store would have every migration script loaded again."""
        if scripts.dir not in heads:
            heads[scripts.dir] = get_heads(scripts)
        return list(heads[scripts.dir])

    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", _without_waiting_for_the_disk)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ScriptDirectory, "get_heads", remembered_heads)
        # Each saved model would have the libraries' whole descriptions parsed again.
        patch.setattr(metadata, "version", cache(metadata.version))
        yield


def _without_waiting_for_the_disk(connection, _):
    """A run makes some forty commits, and a test's store need not outlast a power cut."""
    if isinstance(connection, sqlite3.Connection):
        with suppress(sqlite3.Error):  # some tests give a damaged file
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("PRAGMA journal_mode = MEMORY")
