"""Jobs on a Dask cluster, whose workers need trialbook installed but share no disk with us."""

import logging
import math
import threading
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import cloudpickle
import distributed

from trialbook.errors import InputError, one_line
from trialbook.fitting.job_context import JobContext
from trialbook.logins import without_secrets
from trialbook.runtime.progress import say
from trialbook.tuning.runners import Job, Runner, WorkerDied, packed, quieten_solvers

# It notes a send to a dead scheduler as information, with a traceback. Our own error says it once.
_SENDING_LOG = logging.getLogger("distributed.batched")


def _is_a_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING


class _Delivery(distributed.WorkerPlugin):
    """The scheduler gives this to each worker once, also to one that joins or restarts later."""

    def __init__(self, key: str, context: JobContext) -> None:
        self.name = key
        self.context = context

    def setup(self, worker: Any) -> None:
        quieten_solvers()
        self._stop = threading.Event()
        self._contexts = dict[int, JobContext]()

    def teardown(self, worker: Any) -> None:
        self._stop.set()

    def run(self, job: Job) -> Any:
        """A worker's threads share the table, but each prepares folds of its own to fit on."""
        context = self._contexts.setdefault(threading.get_ident(), self.context.for_worker())
        result = job(context, self._stop)
        if self._stop.is_set():  # it was cut short, perhaps because this worker is retiring
            raise distributed.Reschedule
        return result


class _Recall(distributed.SchedulerPlugin):
    """Takes the table off the cluster when its client leaves, even by `kill -9`."""

    def __init__(self, key: str, client: str) -> None:
        self.name = key
        self._client = client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def _run(key: str, job: bytes) -> bytes:
    delivery: Any = distributed.get_worker().plugins[key]
    return cloudpickle.dumps(delivery.run(cloudpickle.loads(job)))


class ClusterRunner(Runner):
    def __init__(self, context: JobContext, address: str) -> None:
        self._key = f"trialbook-{uuid.uuid4().hex}"
        self._address = without_secrets(address)
        self._tasks: dict[Future, distributed.Future] = {}
        self._threads = -1
        self._counted = -math.inf
        try:
            self._client = distributed.Client(address, timeout=5, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise self._unreachable(error) from None
        try:
            self._client.register_plugin(_Recall(self._key, self._client.id))
            self._client.register_plugin(_Delivery(self._key, context.for_worker()))
        except ImportError as error:
            self._client.close()
            raise InputError(
                f"The Dask cluster lacks a package ({one_line(error)}). Install the same "
                "trialbook[dask] on its scheduler and workers."
            ) from None
        _SENDING_LOG.addFilter(_is_a_warning)

    @property
    def slots(self) -> int:
        if time.monotonic() - self._counted > 1:
            try:
                threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise self._unreachable(error) from None
            if self._threads and not threads:
                say(f"Waiting for a worker to join {self._address}.")
            self._threads = threads
            self._counted = time.monotonic()
        return self._threads

    def submit(self, job: Job) -> Future:
        future: Future = Future()

        def relay(task: distributed.Future) -> None:
            self._tasks.pop(future, None)
            try:
                future.set_result(cloudpickle.loads(task.result()))
            except distributed.KilledWorker:
                future.set_exception(WorkerDied("every Dask worker that took it died"))
            except InputError as error:
                future.set_exception(error)
            except BaseException as error:
                future.set_exception(self._unreachable(error))

        sent = packed(job)
        try:
            task = self._client.submit(_run, self._key, sent, pure=False)
        except Exception as error:
            raise self._unreachable(error) from None
        self._tasks[future] = task
        task.add_done_callback(relay)
        return future

    def abandon(self, future: Future) -> None:
        if task := self._tasks.pop(future, None):
            with suppress(Exception):
                task.cancel()

    def close(self) -> None:
        """A cluster that is gone has nothing left to tidy, and its loss needs no traceback."""
        logger = logging.getLogger("distributed.client")
        disabled = logger.disabled
        logger.disabled = True
        with suppress(Exception):
            self._client.close(timeout=2)
        logger.disabled = disabled
        _SENDING_LOG.removeFilter(_is_a_warning)

    def _unreachable(self, error: BaseException) -> InputError:
        return InputError(
            f"The Dask cluster at {self._address} cannot be used ({one_line(error)[:200]}). "
            "Check --scheduler and that it is running; finished trials are kept."
        )
