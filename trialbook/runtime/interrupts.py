"""Ctrl-C and SIGTERM, as one exception that never lands in the middle of a record."""

import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

# `mlflow run` follows Ctrl-C with SIGTERM, and people press twice. Neither is to cut the tidying
# short; a signal later than this is.
_ECHO_SECONDS = 3


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__("Stopped.")
        self.status = 128 + number


class _Handler:
    def __init__(self) -> None:
        self.deferring = False
        self.received: int | None = None
        self._when = 0.0

    def __call__(self, number: int, frame: Any) -> None:
        if self.received is None:
            self.received = number
            self._when = time.monotonic()
            if not self.deferring:
                self.check()
        elif time.monotonic() - self._when > _ECHO_SECONDS:
            self.check()

    def check(self) -> None:
        if self.received is not None:
            raise Interrupted(self.received)


@contextmanager
def raising() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = _Handler()
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with _following_mlflow_run():
            yield
    except Exception:
        handler.check()  # an interrupted import or query may report an error of its own
        raise
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier or signal.SIG_DFL)


@contextmanager
def deferred() -> Iterator[Callable[[], None]]:
    """Within `raising`: a signal is raised only by the function that this yields, or at its end."""
    handler = signal.getsignal(signal.SIGTERM)
    if not isinstance(handler, _Handler) or threading.current_thread() != threading.main_thread():
        handler = _Handler()
    handler.deferring = True
    try:
        yield handler.check
    finally:
        handler.deferring = False
    handler.check()


def mlflow_run_pid() -> int | None:
    """The process of the `mlflow run` that started this one, for as long as it lives."""
    if "MLFLOW_RUN_ID" not in os.environ:
        return None
    import psutil

    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            if ("mlflow", "run") in itertools.pairwise(map(os.path.basename, process.cmdline())):
                return process.pid
    return None


@contextmanager
def _following_mlflow_run() -> Iterator[None]:
    """`mlflow run` does not pass SIGTERM on, so its death is taken for one."""
    done = threading.Event()

    def follow() -> None:
        while not done.wait(0.3):
            if not mlflow_run_pid():
                os.kill(os.getpid(), signal.SIGTERM)
                return

    if mlflow_run_pid():
        threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        done.set()
