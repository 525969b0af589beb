"""Caps on the rows that an explanation uses, so that it stays quick on any table."""

import time

import numpy as np

from trialbook.evaluation.evaluated_model import EvaluatedModel

_MOST_CELLS = 20_000_000
_PROBE_ROWS = 500


def sample(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, in their order, and the same ones every time."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def affordable_rows(evaluated: EvaluatedModel, wanted: int, seconds: float) -> int:
    """`wanted`, halved until the model can predict that many rows in about `seconds`."""
    wanted = min(wanted, _MOST_CELLS // len(evaluated.model.columns))
    if len(evaluated.split.train) < _PROBE_ROWS:  # nothing fitted on so few rows is slow
        return wanted
    probe = evaluated.table.rows.take(evaluated.split.train[:_PROBE_ROWS])
    started = time.perf_counter()
    evaluated.model.outputs(probe)
    per_row = (time.perf_counter() - started) / _PROBE_ROWS
    while wanted > _PROBE_ROWS and wanted * per_row > seconds:
        wanted //= 2
    return wanted
