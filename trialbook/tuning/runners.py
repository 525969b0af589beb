"""Where jobs run: on a thread, in processes on this machine, or on a Dask cluster."""

import pickle
import threading
import uuid
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import cloudpickle
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

from trialbook.errors import InputError, one_line
from trialbook.fitting.job_context import JobContext
from trialbook.fitting.threads import is_side_by_side
from trialbook.runtime.background import ProcessDied, SerialExecutor, Subprocess

Job = Callable[[JobContext, threading.Event], Any]

# In a worker process: the table that it was sent.
_CONTEXTS: dict[str, JobContext] = {}


class WorkerDied(Exception):
    """The job's worker was killed, or ran out of memory."""


class Runner(ABC):
    @property
    @abstractmethod
    def slots(self) -> int:
        """How many jobs can run at once, now: none while the workers are starting."""

    @abstractmethod
    def submit(self, job: Job) -> Future: ...

    def run(self, job: Job) -> Any:
        return self.submit(job).result()

    @abstractmethod
    def abandon(self, future: Future) -> None:
        """Stop a job as far as that is possible, and free its slot."""

    @abstractmethod
    def close(self) -> None: ...


class ThreadRunner(Runner):
    """One job at a time, off the main thread, which stays free to hear Ctrl-C and the clock."""

    slots = 1

    def __init__(self, context: JobContext) -> None:
        self._context = context
        self._executor = SerialExecutor()
        self._stop = threading.Event()

    def submit(self, job: Job) -> Future:
        if not is_side_by_side():
            return self._executor.submit(job, self._context, self._stop)
        done: Future = Future()  # the caller has a thread of its own already
        done.set_result(job(self._context, self._stop))
        return done

    def abandon(self, future: Future) -> None:
        self.close()
        self._executor = SerialExecutor()
        self._stop = threading.Event()

    def close(self) -> None:
        self._stop.set()
        self._executor.close()
        self._context.clear()


class _Worker:
    def __init__(self, key: str, context: bytes) -> None:
        self._key = key
        self._executor = SerialExecutor()
        self._subprocess = Subprocess({"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
        self.loading = self._executor.submit(
            self._subprocess.call, f"{__name__}:receive", key, context
        )
        self.latest = self.loading

    def submit(self, job: Job) -> Future:
        self.latest = self._executor.submit(self._run, packed(job))
        return self.latest

    def close(self) -> None:
        self._executor.close()
        self._subprocess.close()

    def _run(self, job: bytes) -> Any:
        try:
            self.loading.result()  # a failure to take the table is the job's failure too
            return cloudpickle.loads(self._subprocess.call(f"{__name__}:run_here", self._key, job))
        except ProcessDied as error:
            raise WorkerDied(str(error)) from None


class ProcessRunner(Runner):
    """Each worker stands alone, so a death costs its own job and no other."""

    def __init__(self, context: JobContext, workers: int) -> None:
        # It is packed here, since this thread goes on to fill the table's caches.
        sent = cloudpickle.dumps(context.for_worker())
        self._start = partial(_Worker, uuid.uuid4().hex, sent)
        self._workers = [self._start() for _ in range(workers)]

    @property
    def slots(self) -> int:
        for latest in [worker.latest for worker in self._workers]:
            if latest.done() and isinstance(latest.exception(), WorkerDied):
                self.abandon(latest)
        return sum(worker.loading.done() for worker in self._workers)

    def submit(self, job: Job) -> Future:
        return max(self._workers, key=lambda worker: worker.latest.done()).submit(job)

    def abandon(self, future: Future) -> None:
        for place, worker in enumerate(self._workers):
            if worker.latest is future:
                worker.close()
                self._workers[place] = self._start()

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()


def packed(job: Job) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The estimator cannot be sent to a worker ({one_line(error)}). Make it picklable, or "
            "leave out --workers and --scheduler."
        ) from None


def receive(key: str, context: bytes) -> None:
    quieten_solvers()
    _CONTEXTS[key] = cloudpickle.loads(context)


def run_here(key: str, job: bytes) -> bytes:
    return cloudpickle.dumps(cloudpickle.loads(job)(_CONTEXTS[key], threading.Event()))


def quieten_solvers() -> None:
    """A search tries bad settings on purpose. The final fit reports its own trouble, in words."""
    for category in (ConvergenceWarning, LinAlgWarning):
        warnings.simplefilter("ignore", category)
