"""Where fits happen: the table, its folds prepared once, and this process's threads."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from trialbook.data.split import Folds, Rows, Split, spread
from trialbook.data.table import Table
from trialbook.families.family import Family, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params
from trialbook.families.resources import Resources
from trialbook.features.preparation import Encoding, check_expansion
from trialbook.runtime.background import SerialExecutor

_OPENMP_CELLS = 100_000  # BLAS and OpenMP threads, which spin while they wait, pay from here
_LARGE_CELLS = 2_000_000  # from here a fit uses threads well, and folds at once cost memory
_LONG_ROWS = 20_000  # threads share out rows, so a shorter table must be ten times as large


@dataclass(eq=False)
class FoldCache:
    table: Table
    split: Split
    folds: Folds
    seed: int
    device: str = "cpu"
    cores: int = field(default_factory=cpu_count)  # within affinity and container limits

    def __post_init__(self) -> None:
        self._prepared: dict[tuple[Encoding, int | None], dict[int, FoldData]] = {}
        self._pools: dict[str, ThreadpoolController] = {}  # of each family's libraries
        self._executors: list[SerialExecutor] = []

    def for_worker(self) -> "FoldCache":
        """The same table on one core, with no fold prepared yet."""
        return replace(self, cores=1)

    @property
    def shape(self) -> Shape:
        features = self.table.features
        categories = sum(column.kind not in ("number", "date") for column in features)
        return Shape(len(self.split.train), len(features), len(self.table.classes), categories)

    def prepare(self, rows: Rows, encoding: Encoding) -> FoldData:
        table = self.table
        n_classes = len(table.classes)
        return FoldData.of(table.frame, table.features, table.labels, n_classes, rows, encoding)

    def check(self, family: Family, params: Params) -> None:
        """Refuse, before any trial, parameters that cannot work on this table."""
        encoding, rows = family.encoding(params), spread(self.split.train, 1000)
        data = self.prepare((rows, rows[:1]), encoding)
        check_expansion(self.shape.rows, len(data.preparation.numbers), encoding.degree)
        family.check(params, data)

    def fold(self, index: int, encoding: Encoding, most_rows: int | None) -> FoldData:
        """Each fold is prepared once. The two latest sizes of each encoding are kept."""
        key = (encoding, most_rows)
        kept = self._prepared[key] = self._prepared.pop(key, {})
        for stale in [each for each in self._prepared if each[0] == encoding][:-2]:
            del self._prepared[stale]
        if index not in kept:
            fitted, held = self.folds.rows[index]
            kept[index] = self.prepare((spread(fitted, most_rows), held), encoding)
        return kept[index]

    def clear(self) -> None:
        """Let go of the prepared folds and the threads."""
        self._prepared = {}
        while self._executors:
            self._executors.pop().close()

    @contextmanager
    def resources(
        self, family: Family, rows: int, folds: bool, seconds: float, stop: threading.Event
    ) -> Iterator[Resources]:
        """What a fit on so many rows may use, alone or as one of several `folds`."""
        device = self.device if family.runs_on_gpu else "cpu"
        if family.name not in self._pools:
            family.check_device(device)
            self._pools[family.name] = ThreadpoolController()
        pools = self._pools[family.name]
        deadline = time.monotonic() + seconds if math.isfinite(seconds) else math.inf
        given = Resources(self.seed, device=device, deadline=deadline, stop=stop)
        cells = rows * len(self.table.features)
        # With many cores, a handful of folds at once would leave most of them idle.
        large_cells = _LARGE_CELLS * min((2 / self.cores) ** 2, 1)
        large = cells >= large_cells * (1 if rows >= _LONG_ROWS else 10)
        if self.cores > 1 and cells >= family.threaded_cells:
            if folds and not (large or family.threads_within_fit or device != "cpu"):
                self._executors = self._executors or [
                    SerialExecutor() for _ in range(min(self.folds.per_pass, 5))
                ]
                given = replace(given, executors=tuple(self._executors))
                for executor in self._executors:  # OpenMP's limit is each thread's own
                    executor.submit(lambda: pools.limit(limits=1, user_api="openmp"))
            elif cells >= _OPENMP_CELLS or family.threads_within_fit:
                given = replace(given, threads=self.cores)
        with pools.limit(limits=given.threads):
            yield given
