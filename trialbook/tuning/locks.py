"""Named locks that the system takes back when their holder dies, however it dies."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from time import sleep
from typing import Any, BinaryIO

from filelock import lock_descriptor, unlock_descriptor
from optuna.exceptions import StorageInternalError


class Locks(ABC):
    @abstractmethod
    def try_acquire(self, name: str) -> bool: ...

    @abstractmethod
    def release(self, name: str) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Release all."""

    def acquire(self, name: str) -> None:
        while not self.try_acquire(name):
            sleep(0.005)

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        self.acquire(name)
        try:
            yield
        finally:
            self.release(name)


class NoLocks(Locks):
    """For a study in memory, which no other process can see."""

    def try_acquire(self, name: str) -> bool:
        return True

    def release(self, name: str) -> None:
        pass

    def close(self) -> None:
        pass


class FileLocks(Locks):
    """Each lock's file stays open: opening costs many times what locking does."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._turn = Lock()
        self._files: dict[str, BinaryIO] = {}

    def try_acquire(self, name: str) -> bool:
        if name not in self._files:
            try:
                self._files[name] = (self._folder / name).open("ab")
            except OSError as error:
                raise StorageInternalError from error
        return lock_descriptor(self._files[name].fileno(), blocking=False)

    def release(self, name: str) -> None:
        with self._turn:
            if file := self._files.get(name):
                unlock_descriptor(file.fileno())

    def close(self) -> None:
        with self._turn:
            while self._files:
                self._files.popitem()[1].close()


class PostgresLocks(Locks):
    """Advisory locks, held by one connection. Its keepalives end it within about a minute of
    its machine going silent."""

    def __init__(self, engine: Any, scope: str) -> None:
        self._scope = scope
        self._turn = Lock()
        self._connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        for setting in ("idle = 30", "interval = 10", "count = 3"):
            self._connection.exec_driver_sql(f"SET tcp_keepalives_{setting}")

    def try_acquire(self, name: str) -> bool:
        return self._call("pg_try_advisory_lock", name)

    def release(self, name: str) -> None:
        self._call("pg_advisory_unlock", name)

    def close(self) -> None:
        with self._turn:
            self._connection.invalidate()
            self._connection.close()

    def _call(self, function: str, name: str) -> bool:
        digest = hashlib.sha256(f"{self._scope}/{name}".encode()).digest()
        number = int.from_bytes(digest[:8], signed=True)
        with self._turn:
            if self._connection.closed:
                return False
            return self._connection.exec_driver_sql(f"SELECT {function}({number})").scalar()
