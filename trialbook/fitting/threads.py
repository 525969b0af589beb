"""How a process's cores are used: by several fits at once, or within one fit, never both."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from threadpoolctl import ThreadpoolController

from trialbook.families.family import Family
from trialbook.families.resources import Resources
from trialbook.runtime.background import SerialExecutor

_OPENMP_CELLS = 100_000  # BLAS and OpenMP threads, which spin while they wait, pay from here
_LARGE_CELLS = 2_000_000  # from here a fit uses two threads well, and folds at once cost memory
_LONG_ROWS = 20_000  # threads share out rows, so a shorter table must be ten times as large
_MOST_FOLDS_AT_ONCE = 5

_THIS_THREAD = threading.local()


def side_by_side[Item, Value](
    work: Callable[[Item], Value], items: Sequence[Item], at_once: int
) -> Iterator[Value]:
    """Do the work for several items at once, each on one core, and give the results in order."""
    if at_once == 1 or len(items) < 2:
        yield from map(work, items)
        return
    pools = ThreadpoolController()

    def keep_to_one_core() -> None:
        _THIS_THREAD.has_one_core = True
        pools.limit(limits=1, user_api="openmp")  # that limit is each thread's own

    executor = ThreadPoolExecutor(at_once, initializer=keep_to_one_core)
    try:
        with pools.limit(limits=1):
            yield from executor.map(work, items)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def is_side_by_side() -> bool:
    return getattr(_THIS_THREAD, "has_one_core", False)


def fits_at_once(cores: int, cells: float) -> int:
    return min(cores, _MOST_FOLDS_AT_ONCE) if cells < _LARGE_CELLS else 1


class Threads:
    def __init__(self) -> None:
        self._pools: dict[str, ThreadpoolController] = {}  # of each family's libraries
        self._executors: list[SerialExecutor] = []

    @contextmanager
    def shared_out(
        self, given: Resources, family: Family, cores: int, rows: int, cells: int, folds: int
    ) -> Iterator[Resources]:
        """Add threads to the resources of so many `folds`, or of a single fit."""
        if is_side_by_side():
            yield given
            return
        if family.name not in self._pools:
            family.check_device(given.device)
            self._pools[family.name] = ThreadpoolController()
        pools = self._pools[family.name]
        if cores > 1 and cells >= family.threaded_cells:
            one_by_one = family.threads_within_fit or given.device != "cpu"
            if folds > 1 and not (one_by_one or _is_large(family, cores, rows, cells)):
                at_once = min(folds, cores if family.holds_the_gil else _MOST_FOLDS_AT_ONCE)
                given = replace(given, executors=self._lanes(at_once, pools))
            elif cells >= _OPENMP_CELLS or family.threads_within_fit:
                given = replace(given, threads=cores)
        with pools.limit(limits=given.threads):
            yield given

    def close(self) -> None:
        for executor in self._executors:
            executor.close()
        self._executors = []

    def _lanes(self, count: int, pools: ThreadpoolController) -> list[SerialExecutor]:
        while len(self._executors) < count:
            self._executors.append(SerialExecutor())
        for executor in self._executors:  # OpenMP's limit is each thread's own
            executor.submit(lambda: pools.limit(limits=1, user_api="openmp"))
        return self._executors[:count]


def _is_large(family: Family, cores: int, rows: int, cells: int) -> bool:
    """With many cores, a handful of folds at once would leave most of them idle."""
    least = _LARGE_CELLS * min((2 / cores) ** 2, 1)
    if rows < _LONG_ROWS:
        least *= 10
    return family.large_fits_use_threads and cells >= least
