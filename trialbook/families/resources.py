"""What a fit may use: a seed, threads, a device and time."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from itertools import cycle

from trialbook.runtime.background import SerialExecutor


class OutOfTime(Exception):
    """The deadline came before a trial had a score."""


@dataclass(frozen=True)
class Resources:
    """Threads go to folds or to one fit, never to both."""

    seed: int = 42
    threads: int = 1  # inside one fit
    executors: Sequence[SerialExecutor] = ()  # for folds at once
    device: str = "cpu"
    deadline: float = math.inf  # on this process's time.monotonic()
    most_steps: float = math.inf  # of a fit whose number of steps the folds choose
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[int, int], None] | None = None  # called with steps done and steps in all

    @property
    def expired(self) -> bool:
        return self.stop.is_set() or time.monotonic() >= self.deadline

    def check_time(self) -> None:
        if self.expired:
            raise OutOfTime

    def steps(self, total: int) -> Iterator[int]:
        """Count an iterative fit's steps, ending early, after at least one, when time is up."""
        for step in range(total):
            yield step
            if self.progress:
                self.progress(step + 1, total)
            if self.expired:
                return

    def map[Item, Value](
        self, function: Callable[[Item], Value], folds: Iterable[Item]
    ) -> list[Value]:
        """A fold keeps to one lane, since XGBoost caches a booster's predictions by thread."""
        if not self.executors:
            return [function(fold) for fold in folds]
        futures = [
            executor.submit(function, fold) for executor, fold in zip(cycle(self.executors), folds)
        ]
        wait(futures)
        return [future.result() for future in futures]
