"""Ctrl-C and SIGTERM, as one exception that never lands in the middle of a record."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__("Stopped.")
        self.status = 128 + number


@contextmanager
def raising() -> Iterator[None]:
    def stop(number: int, frame: Any) -> None:
        raise Interrupted(number)

    with _handled_by(stop):
        yield


@contextmanager
def deferred() -> Iterator[Callable[[], None]]:
    """Within it, a signal is raised only by the function that it yields, or at its end."""
    received: list[int] = []

    def check() -> None:
        if received:
            raise Interrupted(received[0])

    with _handled_by(lambda number, frame: received.append(number)):
        yield check
    check()


@contextmanager
def _handled_by(handler: Callable[[int, Any], None]) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
