"""Work done elsewhere: on a thread that never holds up an exit, or in a process that ends with
this one, even after `kill -9`."""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

# In a `Subprocess`: what it does, for a few seconds at most, once its parent has gone.
WHEN_ORPHANED: dict[str, Callable[[], None]] = {}
_ORPHAN_SECONDS = 5

# Another Python is lent these packages and no others, since ours may not suit its version. psutil
# is built for Python's stable interface, so every version loads it.
_LENT = ("trialbook", "psutil")
_BORROW = "sys.path.insert(0, {folder!r}); import {package}; del sys.path[0]"
_SERVE = f"from {__name__} import serve; serve()"


class Interpreter(NamedTuple):
    """A Python of another environment, with the variables that it runs under."""

    program: str
    environment: dict[str, str]


class SerialExecutor:
    """A thread that runs calls in the order given."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue = queue.SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, function: Callable[..., Any], *args: Any) -> Future:
        future: Future = Future()
        self._calls.put((future, function, args))
        return future

    def close(self) -> None:
        """The thread ends after the calls that it already has."""
        self._calls.put(None)

    def _run(self) -> None:
        for call in iter(self._calls.get, None):
            future, function, args = call
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args))
                except BaseException as error:
                    future.set_exception(error)
            del call, future, function, args


class ProcessDied(Exception):
    pass


class Subprocess:
    """A Python process that calls functions, named as "module:function", one at a time.

    It ends when its standard input closes. It has a session of its own, so that Ctrl-C reaches
    only this process, which may still need it to tidy up.
    """

    def __init__(self, environment: dict[str, str], interpreter: Interpreter | None = None) -> None:
        if interpreter:
            command = [interpreter.program, "-c", _borrowing_program()]
            environment = interpreter.environment | environment
        else:
            command = [sys.executable, "-P", "-c", _SERVE]
            environment = os.environ | environment | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = subprocess.Popen(
            [*command, *sys.argv[:1]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )

    def call(self, function: str, *args: Any) -> Any:
        assert self._process.stdout
        import cloudpickle  # a user's own metric may be a lambda

        request = cloudpickle.dumps((function, args), protocol=5)
        try:
            self._send(request, last=False)
            reply = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise ProcessDied(f"its process ended with status {self._process.wait()}") from None
        failed, value = pickle.loads(reply)
        if failed:
            raise value
        return value

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass

    def leave(self, function: str, *args: Any) -> None:
        """In place of `close`: it makes one last call, which may outlast this process."""
        with suppress(OSError):
            self._send(pickle.dumps((function, args)), last=True)

    def _send(self, request: bytes, last: bool) -> None:
        assert self._process.stdin
        pickle.dump((request, last), self._process.stdin)
        self._process.stdin.flush()


def _borrowing_program() -> str:
    lines = ["import sys", "sys.path[:] = filter(None, sys.path)"]  # not the working folder
    for package in _LENT:
        found = find_spec(package)
        assert found
        folder = Path(str(found.origin)).parents[1]
        lines.append(_BORROW.format(folder=str(folder), package=package))
    return "\n".join([*lines, _SERVE])


@contextmanager
def finishing_if_orphaned() -> Iterator[None]:
    """A `Subprocess` whose parent dies within this context gets a few seconds to finish it."""
    key = f"finishing in thread {threading.get_ident()}"
    WHEN_ORPHANED[key] = lambda: None
    try:
        yield
    finally:
        del WHEN_ORPHANED[key]


def serve() -> None:
    del sys.argv[0]  # leaves our parent's program, which MLflow records as a run's source
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    requests: queue.SimpleQueue = queue.SimpleQueue()

    def listen() -> None:
        last = False
        try:
            while not last:
                request, last = pickle.load(sys.stdin.buffer)
                requests.put(request)
            requests.put(None)
        except Exception:
            if not WHEN_ORPHANED:
                os._exit(0)
            threading.Timer(_ORPHAN_SECONDS, os._exit, [0]).start()
            requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    collect_less_often()
    for request in iter(requests.get, None):
        try:
            function, args = pickle.loads(request)
            reply = pickle.dumps((False, resolve_name(function)(*args)), protocol=5)
        except Exception as error:
            reply = pickle.dumps((True, error))
        with suppress(BrokenPipeError):
            pickle.dump(reply, replies)
            replies.flush()
    for tidy in list(WHEN_ORPHANED.values()):
        with suppress(Exception):
            tidy()
    os._exit(0)


def collect_less_often() -> None:
    """For a process of our own: the default garbage collection takes a quarter of import time."""
    gc.set_threshold(100_000, 10, 100)
