"""Where a study is kept: an Optuna journal file, or PostgreSQL."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from trialbook.errors import InputError, one_line, root_reason
from trialbook.io.urls import parse_url
from trialbook.logins import without_secrets
from trialbook.tuning.locks import FileLocks, Locks, NoLocks, PostgresLocks

_JOURNAL_START = b'{"op_code"'
_MISTYPED_URL = re.compile(r"(postgres|mysql|sqlite)[\w+]*:|.*:.*@")


@contextmanager
def open_storage(
    name: str, url: str | None, folder: Path | None
) -> Iterator[tuple[BaseStorage, Locks]]:
    """With no `url`, open the journal `<folder>/<name>.journal`; with no folder, a new memory."""
    if folder is None:
        yield InMemoryStorage(), NoLocks()
        return
    if url and "://" not in url and (_MISTYPED_URL.match(url) or without_secrets(url) != url):
        raise InputError(
            "--storage looks like a mistyped URL. Write it as postgresql://user@host:5432/name, "
            "with two slashes, or give the path of a journal file."
        )
    if url is None or "://" not in url:
        path = Path(url).expanduser() if url else folder / f"{quote(name, safe='')}.journal"
        opening = _journal(path.resolve())
    elif url.startswith(("postgresql", "postgres:")):
        opening = _postgres(name, url)
    else:
        raise InputError(
            f"--storage {without_secrets(url)} is not supported. Give a postgresql:// URL, or "
            "the path of a journal file."
        )
    with opening as opened:
        yield opened


@contextmanager
def _journal(path: Path) -> Iterator[tuple[BaseStorage, Locks]]:
    remedy = "Mend that, or give --storage a path elsewhere"
    with ExitStack() as stack, _failing_clearly(str(path), remedy):
        with _failing_clearly(str(path), remedy, OSError):
            if path.exists():
                with path.open("rb") as file:
                    if not _JOURNAL_START.startswith(file.read(len(_JOURNAL_START))):
                        raise InputError(
                            f"{path} is not an Optuna journal. Give another --storage."
                        )
            locks = stack.enter_context(closing(FileLocks(path.with_name(f".{path.name}.locks"))))
            try:
                storage = JournalStorage(_Journal(path, locks))
            except ValueError as error:
                raise InputError(
                    f"The journal {path} is damaged ({one_line(error)}). Restore it from a copy, "
                    "or give another --study name."
                ) from None
        yield storage, locks


@contextmanager
def _postgres(name: str, given: str) -> Iterator[tuple[BaseStorage, Locks]]:
    import sqlalchemy

    url = parse_url(given)
    if "+" not in url.drivername:
        url = url.set(drivername="postgresql+psycopg2")
    remedy = "Check --storage and that PostgreSQL is running"
    with _failing_clearly(given, remedy, sqlalchemy.exc.SQLAlchemyError), ExitStack() as stack:
        try:
            engine = sqlalchemy.create_engine(url, connect_args={"connect_timeout": 10})
        except ImportError:
            raise InputError(
                "--storage needs a PostgreSQL driver. Install trialbook[postgres]."
            ) from None
        stack.callback(engine.dispose)
        locks = stack.enter_context(closing(PostgresLocks(engine, name)))
        with closing(PostgresLocks(engine, "")) as creation, creation.holding("tables"):
            storage = RDBStorage(url.render_as_string(hide_password=False))
        stack.callback(storage.engine.dispose)
        stack.callback(storage.remove_session)
        yield storage, locks


@contextmanager
def _failing_clearly(place: str, remedy: str, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, (*kinds, StorageInternalError)):
            raise
        reason = root_reason(error)
        raise InputError(
            f"The study at {without_secrets(place)} cannot be written: {reason}. "
            f"{remedy}, then resume it with --study; finished trials are kept."
        ) from None


class _Journal(JournalFileBackend):
    """Optuna's format, written so that any writer may be killed: Optuna's own lock is a file that
    would be left behind, and an unfinished line would spoil the next one."""

    def __init__(self, path: Path, locks: Locks) -> None:
        super().__init__(str(path))
        self._path = path
        self._locks = locks

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        lines = "".join(json.dumps(log, separators=(",", ":")) + "\n" for log in logs)
        try:
            # A power cut may cost a running trial, so only a trial's end waits for the disk.
            self._append(lines.encode(), any("datetime_complete" in log for log in logs))
        except OSError as error:
            raise StorageInternalError from error

    def _append(self, lines: bytes, to_disk: bool) -> None:
        with self._locks.holding("journal"), self._path.open("a+b") as journal:
            journal.seek(max(journal.seek(0, os.SEEK_END) - 1, 0))
            if journal.read(1) not in (b"\n", b""):
                journal.seek(0)
                journal.truncate(journal.read().rfind(b"\n") + 1)
            journal.write(lines)
            journal.flush()
            if to_disk:
                os.fsync(journal.fileno())
