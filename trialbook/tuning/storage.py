"""Where a study is kept: an Optuna journal file, or PostgreSQL."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from trialbook.problems import InputError, one_line, without_passwords
from trialbook.tuning.locks import FileLocks, Locks, PostgresLocks


@contextmanager
def open_storage(name: str, url: str | None, folder: Path) -> Iterator[tuple[BaseStorage, Locks]]:
    """With no `url`, the journal `<folder>/<name>.journal`."""
    if url is None or "://" not in url:
        path = Path(url) if url else folder / f"{quote(name, safe='')}.journal"
        with _failing_clearly(str(path), OSError), ExitStack() as stack:
            locks = FileLocks(path.with_name(f".{path.name}.locks"))
            stack.callback(locks.close)
            lock: Any = _JournalLock(path, locks)
            yield JournalStorage(JournalFileBackend(str(path), lock)), locks
    elif url.startswith(("postgresql", "postgres:")):
        with _postgres(name, url) as opened:
            yield opened
    else:
        raise InputError(
            f"--storage {without_passwords(url)} is not supported. Give a postgresql:// URL, or "
            "the path of a journal file."
        )


@contextmanager
def _postgres(name: str, given: str) -> Iterator[tuple[BaseStorage, Locks]]:
    import sqlalchemy

    errors = (sqlalchemy.exc.SQLAlchemyError, StorageInternalError)
    with _failing_clearly(given, *errors), ExitStack() as stack:
        try:
            url = sqlalchemy.make_url(given)
            url = url if "+" in url.drivername else url.set(drivername="postgresql+psycopg2")
            engine = sqlalchemy.create_engine(url, connect_args={"connect_timeout": 10})
        except ImportError:
            raise InputError(
                "--storage needs a PostgreSQL driver. Install trialbook[postgres]."
            ) from None
        except ValueError:
            raise InputError(
                "--storage is not a URL like postgresql://user@host:5432/name."
            ) from None
        stack.callback(engine.dispose)
        locks, creation = PostgresLocks(engine, name), PostgresLocks(engine, "")
        stack.callback(locks.close)
        stack.callback(creation.close)
        with creation.holding("tables"):
            storage = RDBStorage(url.render_as_string(hide_password=False))
        stack.callback(storage.engine.dispose)
        stack.callback(storage.remove_session)
        yield storage, locks


@contextmanager
def _failing_clearly(place: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        reason = getattr(error, "strerror", None) or one_line(getattr(error, "orig", error))
        raise InputError(
            f"The study at {without_passwords(place)} cannot be written: {reason[:300]}. Free "
            "some space or mend the access, then resume it with --study; finished trials are kept."
        ) from None


class _JournalLock:
    """Optuna's own lock is a file that a killed writer leaves behind. And a line that such a
    writer or a full disk left unfinished would spoil the next one, so it is cut off first."""

    def __init__(self, path: Path, locks: Locks) -> None:
        self._path, self._locks = path, locks

    def acquire(self) -> bool:
        self._locks.acquire("journal")
        with self._path.open("r+b") as journal:
            journal.seek(max(journal.seek(0, os.SEEK_END) - 1, 0))
            if journal.read(1) not in (b"\n", b""):
                journal.seek(0)
                journal.truncate(journal.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._locks.release("journal")
