"""The cut-offs that a model learns from, and those that it is tested on."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.problems.events.log import Log

MOST_SUBJECTS = 200_000
_MOST_CUTOFFS = 1500
_ENOUGH_CUTOFFS = 24  # beyond which more entities tell more than more cut-offs
_LONG_HISTORY = 8  # horizons, with which the first cut-off can have a whole one behind it
_TRAINING_HORIZONS = 2.5  # that the training cut-offs should span, to leave room for folds


class Schedule(NamedTuple):
    cutoffs: np.ndarray
    stride: int
    share: float  # of the entities

    @classmethod
    def of(cls, log: Log) -> Schedule:
        """Where the subjects would be too many, cut-offs move apart. Then the oldest go, and then
        some of the entities."""
        horizon = log.horizon
        extent = log.extent
        is_long = extent.end - extent.first >= _LONG_HISTORY * horizon.steps
        earliest = extent.first + (horizon.steps if is_long else math.ceil(horizon.steps / 3))
        stride = horizon.stride(extent.pace)
        cutoffs = horizon.cutoffs(earliest, extent, stride)
        if not len(cutoffs) or horizon.after(int(cutoffs[0])) > cutoffs[-1]:
            raise too_short(log)

        each = max(log.labels_a_cutoff(cutoffs), 1)
        wanted = int(np.clip(MOST_SUBJECTS / each, _ENOUGH_CUTOFFS, _MOST_CUTOFFS))
        stride *= max(min(math.ceil(len(cutoffs) / wanted), horizon.steps // stride), 1)
        cutoffs = horizon.cutoffs(earliest, extent, stride)[-wanted:]
        subjects = len(cutoffs) * max(log.labels_a_cutoff(cutoffs), 1)
        return cls(cutoffs, stride, min(MOST_SUBJECTS / subjects, 1.0))


def first_tested(log: Log, cutoffs: pd.Series, test_size: float) -> int:
    """Give the first test cut-off, from those of all labelled subjects.

    The test has the latest `test_size` of them, or fewer where the folds need the room.
    """
    distinct, counts = np.unique(cutoffs, return_counts=True)
    if len(distinct) < 2 or log.horizon.after(int(distinct[0])) > distinct[-1]:
        raise too_short(log)
    from_here = counts[::-1].cumsum()[::-1] / counts.sum()
    by_share = np.abs(from_here - test_size).argmin()
    with_room = distinct.searchsorted(distinct[0] + (_TRAINING_HORIZONS + 1) * log.horizon.steps)
    return int(distinct[min(max(by_share, with_room), len(distinct) - 1)])


def too_short(log: Log) -> InputError:
    clock = log.design.clock
    extent = log.extent
    length = max(extent.end - extent.first, 0)
    remedy = "Bring a longer history"
    if length >= 4:
        remedy += f", or give a --horizon of at most {length // 4} {clock.unit}"
    but = f", with no rows from {log.hole_in_words}" if extent.hole else ""
    return InputError(
        f"{log.name} is too short a history for --horizon '{log.horizon.span}': it runs from "
        f"{clock.shown(extent.first)} to {clock.shown(extent.end)}{but}. It needs some past, "
        f"one horizon to learn from and a later one to test on. {remedy.removesuffix(' steps')}."
    )
