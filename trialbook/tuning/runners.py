"""Where jobs run: on a thread, in processes on this machine, or on a Dask cluster."""

import threading
import uuid
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import cloudpickle
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

from trialbook.background import Lane, ProcessDied, Sidecar
from trialbook.tuning.bench import Bench

Job = Callable[[Bench, threading.Event], Any]

# In a worker: the bench of each command that it serves.
BENCHES: dict[str, Bench] = {}


class WorkerDied(Exception):
    """The job's worker was killed, or ran out of memory."""


class Runner(ABC):
    @property
    @abstractmethod
    def slots(self) -> int:
        """How many jobs can run at once, now."""

    @abstractmethod
    def submit(self, job: Job) -> Future: ...

    @abstractmethod
    def abandon(self, future: Future) -> None:
        """Stop a job as far as that is possible, and free its slot."""

    @abstractmethod
    def close(self) -> None: ...


class ThreadRunner(Runner):
    """One job at a time, off the main thread, which stays free to hear Ctrl-C and the clock."""

    slots = 1

    def __init__(self, bench: Bench) -> None:
        self._bench, self._lane, self._stop = bench, Lane(), threading.Event()

    def submit(self, job: Job) -> Future:
        return self._lane.submit(job, self._bench, self._stop)

    def abandon(self, future: Future) -> None:
        self.close()
        self._lane, self._stop = Lane(), threading.Event()

    def close(self) -> None:
        self._stop.set()
        self._lane.close()
        self._bench.clear()


class ProcessRunner(Runner):
    """Each worker stands alone, so a death costs its own job and no other."""

    def __init__(self, bench: Bench, workers: int) -> None:
        self._key, self._bench, self._count = uuid.uuid4().hex, bench.for_worker(), workers
        self._idle = [self._start() for _ in range(workers)]
        self._busy: dict[Future, tuple[Lane, Sidecar]] = {}

    @property
    def slots(self) -> int:
        return self._count

    def submit(self, job: Job) -> Future:
        for future in [each for each in self._busy if each.done()]:
            if isinstance(future.exception(), WorkerDied):
                self.abandon(future)
            else:
                self._idle.append(self._busy.pop(future))
        lane, sidecar = self._idle.pop() if self._idle else self._start()
        future = lane.submit(self._run, sidecar, cloudpickle.dumps(job))
        self._busy[future] = lane, sidecar
        return future

    def abandon(self, future: Future) -> None:
        self._end(*self._busy.pop(future))

    def close(self) -> None:
        for worker in [*self._idle, *self._busy.values()]:
            self._end(*worker)
        self._idle, self._busy = [], {}

    def _start(self) -> tuple[Lane, Sidecar]:
        lane, sidecar = Lane(), Sidecar({"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
        lane.submit(sidecar.call, f"{__name__}:receive", self._key, self._bench)
        return lane, sidecar

    def _run(self, sidecar: Sidecar, job: bytes) -> Any:
        try:
            return cloudpickle.loads(sidecar.call(f"{__name__}:run_here", self._key, job))
        except ProcessDied as error:
            raise WorkerDied(str(error)) from None

    @staticmethod
    def _end(lane: Lane, sidecar: Sidecar) -> None:
        lane.close()
        sidecar.close()


def receive(key: str, bench: Bench) -> None:
    quieten_solvers()
    BENCHES[key] = bench


def run_here(key: str, job: bytes) -> bytes:
    return cloudpickle.dumps(cloudpickle.loads(job)(BENCHES[key], threading.Event()))


def quieten_solvers() -> None:
    """A search tries bad settings on purpose. The final fit reports its own trouble, in words."""
    for category in (ConvergenceWarning, LinAlgWarning):
        warnings.simplefilter("ignore", category)
