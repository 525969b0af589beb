"""Caps on the rows that an explanation uses, so that it stays quick on any table."""

import time

import numpy as np

from trialbook.evaluation.outcome import Outcome

_MOST_CELLS = 20_000_000
_PROBE_ROWS = 500


def sample(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, in their order, and the same ones every time."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def affordable_rows(outcome: Outcome, wanted: int, seconds: float) -> int:
    """`wanted`, halved until the model can predict that many rows in about `seconds`."""
    wanted = min(wanted, _MOST_CELLS // len(outcome.model.columns))
    if len(outcome.split.train) < _PROBE_ROWS:  # nothing fitted on so few rows is slow
        return wanted
    probe = outcome.table.frame.take(outcome.split.train[:_PROBE_ROWS])
    started = time.perf_counter()
    outcome.model.probabilities(probe)
    per_row = (time.perf_counter() - started) / _PROBE_ROWS
    while wanted > _PROBE_ROWS and wanted * per_row > seconds:
        wanted //= 2
    return wanted
