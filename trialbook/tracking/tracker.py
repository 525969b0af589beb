"""Logging to MLflow, off the trials' path.

Messages are queued, and carried out in order by a `Recorder`. It has a process of its own, which
imports MLflow and starts the store while this one reads the table. Where the user has imported
MLflow, and so may have set it up, it lives on a thread instead, unless it needs the launcher's.
"""

import os
import re
import sys
import threading
import time
import uuid
from collections import deque
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack
from pkgutil import resolve_name
from typing import Any, Self

from trialbook.errors import InputError, one_line
from trialbook.logins import without_secrets
from trialbook.runtime.background import SerialExecutor
from trialbook.runtime.interrupts import mlflow_run_pid
from trialbook.tracking.connection import ANSWER, TRACKERS_ANSWER, impatient_mlflow, store_process
from trialbook.tracking.launcher import launchers_python
from trialbook.tracking.location import is_remote, tracking_uri
from trialbook.tracking.messages import Close, Connect, Message, OpenRun, Query, Reply, StoreError

_DISPATCH = "trialbook.tracking.recorder:dispatch"
_KEEP_KILLED = "trialbook.tracking.recorder:keep_killed"
_PREPARE = "trialbook.tracking.store:prepare_own_process"
_PATIENCE_SECONDS = 30  # with a server that is away, once there is nothing else to do
_SECONDS_A_CALL = 0.01
_SECONDS_A_REMOTE_CALL = 0.08
_TRIES = 4  # of a call that fails for another reason than an outage
_FIRST_PAUSE_SECONDS = 0.1  # between tries; it doubles up to a second
_TIDYING_SECONDS = 10  # for the queued calls after an error, and then for ending the runs
_IMPATIENT_SECONDS = 2  # the same after Ctrl-C, or with a server that may hang


class StoreUnusable(InputError):
    """Logging has failed for good."""


class Tracker:
    def __init__(self, experiment: str | None) -> None:
        self._name = uuid.uuid4().hex
        self._uri = without_secrets(tracking_uri())
        self._stack = ExitStack()
        self._executor = SerialExecutor()
        self._closed = threading.Event()
        self._pending: deque[Future] = deque()
        self._failure: InputError | None = None
        self._away_since: float | None = None
        self._reached = False
        self._reason = ""
        self._openings: list[Future] = []
        self._subprocess = None
        nesting = None
        mlflow = sys.modules.get("mlflow")
        if mlflow:
            self._stack.enter_context(_without_autologging())
        if mlflow and not launchers_python():
            self._stack.enter_context(impatient_mlflow())
            nesting = users_run()
        else:
            self._subprocess = store_process()
            self._executor.submit(self._subprocess.call, _PREPARE)
            self._stack.callback(TRACKERS_ANSWER.reset, TRACKERS_ANSWER.set(self._answer))
        self.deadline = float("inf")  # on time.monotonic(): no patience beyond it
        self.send(Connect(experiment, os.environ.get("MLFLOW_RUN_ID"), nesting))

    def send(self, message: Message[Reply]) -> Future[Reply]:
        future = self._executor.submit(self._call, message)
        self._pending.append(future)
        if isinstance(message, OpenRun):
            self._openings.append(future)
        return future

    def call(self, message: Message[Reply]) -> Reply:
        return self.result(self.send(message))

    def result(self, future: Future[Reply]) -> Reply:
        since = time.monotonic()
        while not wait([future], 0.1).done:
            away = self._away_since
            if away is not None:
                limit = min(max(since, away) + _PATIENCE_SECONDS, self.deadline)
                if time.monotonic() > limit:
                    raise self._refusal(self._reason)
        return future.result()

    def flush(self) -> None:
        if self._pending:
            self.result(self._pending[-1])
        self.check()

    def check(self) -> None:
        """Raise if logging has failed for good."""
        while self._pending and self._pending[0].done():
            self._pending.popleft()
        if self._failure:
            raise self._failure

    def backlog_seconds(self) -> float:
        if self._away_since is not None:
            return 0  # they will be logged on resume, if not in time
        seconds = _SECONDS_A_REMOTE_CALL if is_remote(self._uri) else _SECONDS_A_CALL
        return len(self._pending) * seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: Any) -> None:
        try:
            if error is None:
                self.result(self.send(Close(None)))
            else:
                self.wind_up("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
        finally:
            self._closed.set()
            self._executor.close()
            stopped = self._openings and isinstance(error, KeyboardInterrupt)
            launcher = mlflow_run_pid() if stopped else None
            if self._subprocess and launcher:
                self._subprocess.leave(_KEEP_KILLED, os.environ["MLFLOW_RUN_ID"], launcher)
            elif self._subprocess:
                self._subprocess.close()
            elif not (self._openings or is_remote(self._uri)):
                # The thread would go on to open whatever store is set next.
                wait(self._pending, _TIDYING_SECONDS)
            self._stack.close()

    def wind_up(self, status: str) -> None:
        """Log what a few seconds allow, and end the open runs. A resume logs the rest."""
        if not self._openings or self._closed.is_set():
            return
        if self._away_since is None:
            wait(self._pending, _IMPATIENT_SECONDS if status == "KILLED" else _TIDYING_SECONDS)
        for future in set(self._pending) - set(self._openings):
            future.cancel()
        self._closed.set()
        may_hang = self._reached and is_remote(self._uri)
        closing = self._executor.submit(self._dispatch, Close(status), True)
        wait([closing], _IMPATIENT_SECONDS if may_hang else _TIDYING_SECONDS)

    def _answer(self, query: Query[Reply]) -> Reply:
        assert self._subprocess
        return self.result(self._executor.submit(self._subprocess.call, ANSWER, query))

    def _call(self, message: Message) -> Any:
        failures = 0
        while not self._failure:
            try:
                value = self._dispatch(message, failures > 0)
            except InputError as error:
                self._failure = error
            except StoreError as error:
                failures += 1
                self._reason, may_be_away = error.args
                outage = may_be_away and self._reached and is_remote(self._uri)
                if (failures >= _TRIES and not outage) or self._closed.is_set():
                    self._failure = self._refusal(self._reason, may_be_away)
                elif outage:
                    self._note_outage()
                self._closed.wait(min(_FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, _TRIES), 1))
            except Exception as error:  # nobody may be waiting on this call to hear of it
                self._failure = self._refusal(one_line(error))
            else:
                self._reached = True
                self._away_since = None
                return value
        raise self._failure

    def _note_outage(self) -> None:
        if self._away_since is None:
            from trialbook.runtime.progress import say

            self._away_since = time.monotonic()
            say(f"The MLflow store at {self._uri} is away. Work goes on, to be logged later.")

    def _dispatch(self, message: Message, again: bool) -> Any:
        if self._subprocess:
            return self._subprocess.call(_DISPATCH, self._name, message, again)
        return resolve_name(_DISPATCH)(self._name, message, again)

    def _refusal(self, reason: str, may_be_away: bool = True) -> InputError:
        remedy = "Mend that, or name another store with MLFLOW_TRACKING_URI"
        if is_remote(self._uri) and may_be_away:
            remedy = "Check MLFLOW_TRACKING_URI and that the server is running"
        elif re.search(
            "full|space|read-?only|permission|unable to open|I/O|too large", reason, re.IGNORECASE
        ):
            remedy = "Check that its folder can be written and has space"
        return StoreUnusable(f"The MLflow store at {self._uri} cannot be used: {reason}. {remedy}.")


def users_run() -> str | None:
    """Give the id of the run that the user has open. MLflow is not imported for the question."""
    mlflow = sys.modules.get("mlflow")
    active = mlflow and mlflow.active_run()
    return active.info.run_id if active else None


def _without_autologging() -> AbstractContextManager:
    """`mlflow.autolog()` would make a run of every fit on every fold."""
    from mlflow.utils.autologging_utils import disable_autologging

    return disable_autologging()
