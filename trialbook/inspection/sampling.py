"""Caps on the rows that an explanation uses, so that it stays quick on any table."""

import time
from weakref import WeakKeyDictionary

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.models.model import Model

_MOST_CELLS = 20_000_000
_PROBE_ROWS = 500
_SECONDS_A_ROW: WeakKeyDictionary[Model, float] = WeakKeyDictionary()


def affordable_rows(evaluated: EvaluatedModel, wanted: int, seconds: float) -> int:
    """Halve `wanted` until the model can predict that many rows in about `seconds`."""
    model = evaluated.model
    wanted = min(wanted, _MOST_CELLS // len(model.columns))
    if len(evaluated.split.train) < _PROBE_ROWS or wanted <= _PROBE_ROWS:
        return wanted  # nothing that is fitted on so few rows is slow
    if model not in _SECONDS_A_ROW:
        probe = evaluated.table.rows.take(evaluated.split.train[:_PROBE_ROWS])
        clock = time.perf_counter()
        processor = time.process_time()  # which a busy machine does not stretch
        model.outputs(probe)
        taken = min(time.perf_counter() - clock, time.process_time() - processor)
        _SECONDS_A_ROW[model] = taken / _PROBE_ROWS
    while wanted > _PROBE_ROWS and wanted * _SECONDS_A_ROW[model] > seconds:
        wanted //= 2
    return wanted
