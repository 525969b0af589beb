"""When a model's rows lie in time, and so which other rows have labels that overlap theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.moments import gap_later, moments_of_parts
from trialbook.data.rows import TypedRows, as_floats, from_days
from trialbook.data.table import Column
from trialbook.data.units import as_time
from trialbook.io.cells import as_text
from trialbook.models.fitted_rows import FittedRows
from trialbook.options.span import STEPS, Span


class Overlap(NamedTuple):
    rows: np.ndarray  # whether each row lies within the gap, or has no time
    ends: str  # the first time that is clear of it, in words


@dataclass(frozen=True, eq=False)
class FittedTimes:
    """A time is a list with a number for each of the columns, where a date is in days."""

    columns: tuple[Column, ...]  # the coarsest first
    gap: str | None
    first: list[float]
    last: list[float]
    # Times that show how the calendar is counted: 202403 is March if there was a 202312.
    landmarks: list[list[float]]
    count: int  # of the distinct times
    entity: tuple[Column, ...]
    entities: FittedRows | None  # those that it was fitted on

    @classmethod
    def of(
        cls,
        rows: TypedRows,
        columns: Sequence[Column],
        gap: str | None,
        entity: Sequence[Column],
        entities: FittedRows | None,
    ) -> FittedTimes | None:
        times = _as_numbers(rows, columns).dropna().drop_duplicates()
        times = times.sort_values(list(times.columns), ignore_index=True)
        if len(times) < 2:
            return None
        places = [*times.idxmin(), *times.idxmax(), (times.iloc[:, 0] % 100).idxmax()]
        first, last, *landmarks = times.iloc[[0, -1, *places]].to_numpy().tolist()
        return cls(tuple(columns), gap, first, last, landmarks, len(times), tuple(entity), entities)

    def overlap(self, rows: TypedRows, gap: str) -> Overlap | None:
        """Find the rows that lie within the gap of the fitted ones; None if none has a time."""
        theirs = _as_numbers(rows, self.columns)
        is_dated = theirs.notna().all(axis=1).to_numpy()
        if not is_dated.any():
            return None
        own = pd.DataFrame([self.first, self.last, *self.landmarks], columns=theirs.columns)
        found = self._with_ends(own, theirs[is_dated], Span.parse(gap))
        if found is None:
            return None
        starts, ends = found
        is_within = ~is_dated
        is_within[is_dated] = ((starts < ends.iloc[1]) & (ends > starts.iloc[0]))[len(own) :]
        return Overlap(is_within, self._in_words(ends.iloc[1], gap))

    def _with_ends(
        self, own: pd.DataFrame, theirs: pd.DataFrame, gap: Span
    ) -> tuple[pd.Series, pd.Series] | None:
        """Give the model's own times and then the others, on one scale; and those a gap later."""
        times = pd.concat([own, theirs], ignore_index=True)
        parts = [times[column.name] for column in self.columns]
        is_date = self.columns[0].kind == "date"
        if is_date:
            parts[0] = pd.Series(from_days(parts[0].to_numpy()))
        moments = moments_of_parts(parts)
        if gap.unit == STEPS:
            starts = _counted(times, own) if moments is None else moments
            step = (starts.iloc[1] - starts.iloc[0]) / (self.count - 1)
            return starts, starts + step * (gap.amount - 0.5)  # since steps may differ a little
        if gap.unit is None:
            return None if is_date else (parts[0], gap_later(parts[0], gap))
        return None if moments is None else (moments, gap_later(moments, gap))

    def _in_words(self, end: Any, gap: str) -> str:
        if Span.parse(gap).unit == STEPS:
            last = self.last
            if self.columns[0].kind == "date":
                return f"{gap} after {as_text(pd.Timestamp(from_days(np.array(last))[0]))}"
            return f"{gap} after {'-'.join(map(as_text, last))}"
        return as_text(end) if isinstance(end, pd.Timestamp) else f"{end:.8g}"


def _as_numbers(rows: TypedRows, columns: Sequence[Column]) -> pd.DataFrame:
    frame = TypedRows({column.name: rows[column.name] for column in columns}, len(rows)).to_frame()
    return pd.DataFrame({name: as_floats(as_time(frame[name]).to_numpy()) for name in frame})


def _counted(times: pd.DataFrame, own: pd.DataFrame) -> pd.Series:
    """Join parts that are no date into one number, as digits are, by their ranges in training."""
    total = pd.Series(0.0, times.index)
    for name in times:
        total = total * (np.ptp(own[name]) + 1) + times[name]
    return total
