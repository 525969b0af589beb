"""Which changed column a model's larger errors on later rows go with."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.levels import UNSEEN
from trialbook.data.rows import Categories, is_missing
from trialbook.data.split import subsample
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.column_tally import ColumnMove
from trialbook.models.profile import ColumnProfile

_MOST_COLUMNS = 4
_MOST_ROWS = 20_000
_FEWEST_ROWS = 10  # that are unfamiliar, and that are not


class Cause(NamedTuple):
    column: str
    score: float  # by the task's plain metric, without the column's change
    unfamiliar_rows: int = 0  # that were left out for that score; 0 if the change was undone


def cause_of(evaluated: EvaluatedModel, moves: Sequence[ColumnMove], then: float) -> Cause | None:
    """Find a change without which the score is at least halfway back to what it was `then`."""
    metric = evaluated.task.plain_metric
    now = metric(evaluated.test)
    if not metric.sign * now > metric.sign * then:
        return None
    halfway = (then + now) / 2
    candidates = [
        cause
        for move in moves[:_MOST_COLUMNS]
        for cause in _without_change(evaluated, move)
        if metric.sign * cause.score <= metric.sign * halfway
    ]
    return min(candidates, key=lambda cause: metric.sign * cause.score, default=None)


def _without_change(evaluated: EvaluatedModel, move: ColumnMove) -> Iterator[Cause]:
    assert evaluated.model.profile
    profile = evaluated.model.profile.columns[move.column]
    metric = evaluated.task.plain_metric
    if move.kind == "number":
        yield Cause(move.column, _score_when_put_back(evaluated, move.column, profile))
    if move.kind in ("number", "category"):
        unfamiliar = _is_unfamiliar(evaluated.table.rows[move.column], profile, move)
        count = int(unfamiliar.sum())
        if _FEWEST_ROWS <= count <= len(unfamiliar) - _FEWEST_ROWS:
            yield Cause(move.column, metric(evaluated.test.take(~unfamiliar)), count)


def _score_when_put_back(evaluated: EvaluatedModel, name: str, profile: ColumnProfile) -> float:
    """Give each row the value that had its rank in training, which undoes a change of unit."""
    table = evaluated.table
    model = evaluated.model
    rows = subsample(np.arange(len(table)), _MOST_ROWS)
    restored = table.rows.take(rows)
    ranks = pd.Series(restored[name]).rank(pct=True)
    shares = np.linspace(0, 1, len(profile.quantiles))
    restored.columns[name] = np.interp(ranks, shares, profile.quantiles)
    predictions = evaluated.task.predictions(
        table.labels[rows], model.outputs(restored), model.decision, table.weights_of(rows)
    )
    return evaluated.task.plain_metric(predictions)


def _is_unfamiliar(
    values: np.ndarray | Categories, profile: ColumnProfile, move: ColumnMove
) -> np.ndarray:
    if move.code == "new_gaps":
        return is_missing(values)
    if isinstance(values, Categories):
        return profile.matcher.match(values) == UNSEEN
    low, high = profile.usual_range
    return (values < low) | (values > high)
