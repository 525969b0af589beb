"""One column of new rows, counted in the terms of its training profile."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.data.extremes import REACH
from trialbook.data.levels import MISSING_LEVEL, NO_VALUE, UNSEEN
from trialbook.data.rows import Categories
from trialbook.data.split import subsample
from trialbook.data.table import Column
from trialbook.errors import Notice
from trialbook.io.cells import as_text
from trialbook.models.profile import (
    FAMILIARITY_STEPS,
    ColumnProfile,
    familiarity,
    measured,
    sampled_words,
)

_BEYOND = 0.05  # of the training range, by which a value must leave it to count as strange
_EXAMPLES = 3
_ROWS_SEARCHED = 20  # of a piece, for examples
_MEDIAN_ROWS = 20_000
_BARS = 5  # in a picture of before and after


@dataclass(frozen=True)
class ColumnMove:
    """A column that has changed: the shares of its rows in a few classes, then and now."""

    column: str
    kind: str
    code: str  # of its first warning
    words: str  # that warning's message
    labels: list[str]
    then_shares: list[float]
    now_shares: list[float]
    then_middle: str | None = None  # the medians of numbers or dates, as they are shown
    now_middle: str | None = None
    rose: bool | None = None  # whether the median did, if it moved


class ColumnTally:
    def __init__(self, column: Column, then: ColumnProfile, trained_rows: int) -> None:
        self.column = column
        self.then = then
        self.trained_rows = trained_rows
        self.rows = 0
        self.counts = np.zeros(len(then.counts), int)  # as in `ColumnProfile`
        self.familiar = np.zeros(len(FAMILIARITY_STEPS), int)  # likewise
        self.missing = 0
        self.outside = 0  # the training range
        self.strange = 0  # unseen, or well outside that range
        self.far = 0  # of those, as far out as an extreme value
        self.examples: dict[str, None] = {}
        self._first_numbers = np.empty(0)

    def add(self, values: Any) -> None:
        self.rows += len(values)
        if self.then.levels is None:
            strange = self._add_numbers(measured(values))
        else:
            strange = self._add_categories(values)
        if self.then.words:
            self.familiar += familiarity(sampled_words(values), self.then.words)
        self.strange += len(strange)
        if len(strange) and len(self.examples) < _EXAMPLES:
            cells = values[strange[:_ROWS_SEARCHED]]
            if isinstance(cells, Categories):
                found = [cells.names[code] for code in cells.codes]
            else:
                found = [as_text(cell) for cell in cells.tolist()]
            self.examples = dict.fromkeys(list(dict.fromkeys([*self.examples, *found]))[:_EXAMPLES])

    def shown(self, value: float) -> str:
        if self.column.kind == "date":
            return str(np.datetime64(math.floor(value), "D"))
        return f"{value:.6g}"

    def move(self, notice: Notice) -> ColumnMove:
        if notice.code == "unfamiliar_text":
            bars = self._bars_of_words()
        elif self.then.levels is None:
            bars = self._bars_of_numbers()
        else:
            bars = self._bars_of_levels()
        then, now = np.array(list(bars.values()), float).T
        gaps_then = self.then.missing / max(self.trained_rows, 1)
        gaps_now = self.missing / self.rows
        labels = list(bars)
        then_shares = (then / max(then.sum(), 1) * (1 - gaps_then)).tolist()
        now_shares = (now / max(now.sum(), 1) * (1 - gaps_now)).tolist()
        if gaps_then or gaps_now:
            labels.append(MISSING_LEVEL)
            then_shares.append(gaps_then)
            now_shares.append(gaps_now)
        column = self.column
        return ColumnMove(
            column.name,
            column.kind,
            notice.code,
            notice.message,
            labels,
            then_shares,
            now_shares,
            **self._middles(),
        )

    def _add_categories(self, values: Categories) -> np.ndarray:
        """Count them, and give the positions of the strange ones."""
        bins = self.then.matcher.match(values)
        self.missing += int((bins == NO_VALUE).sum())
        self.counts += np.bincount(bins[bins >= 0], minlength=len(self.counts))
        return np.flatnonzero(bins == UNSEEN)

    def _add_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """Count them, and give the positions of the strange ones."""
        known = numbers[~np.isnan(numbers)]
        self.missing += len(numbers) - len(known)
        self.counts += np.bincount(self.then.edges.searchsorted(known), minlength=len(self.counts))
        if not len(self._first_numbers):
            self._first_numbers = known
        low, high = self.then.usual_range
        outside = np.flatnonzero((numbers < low) | (numbers > high))
        if self.column.kind == "text" or not len(outside):
            return outside[:0]
        distances = np.maximum(low - numbers[outside], numbers[outside] - high)
        self.outside += len(outside)
        self.far += int((distances > REACH * (high - low)).sum())
        return outside[distances > _BEYOND * (high - low)]

    def _middles(self) -> dict[str, Any]:
        if self.column.kind == "text" or not (self.trained_rows and len(self._first_numbers)):
            return {}
        then = self.then.median
        now = float(np.quantile(subsample(self._first_numbers, _MEDIAN_ROWS), 0.5, method="lower"))
        rose = None if now == then else now > then
        return {"then_middle": self.shown(then), "now_middle": self.shown(now), "rose": rose}

    def _bars_of_levels(self) -> dict[str, tuple[int, int]]:
        levels = self.then.levels or []
        then = np.array(self.then.counts, int)
        bars = {levels[at]: (then[at], self.counts[at]) for at in range(min(len(levels), _BARS))}
        if len(levels) > _BARS:
            bars["(others)"] = (then[_BARS:].sum(), self.counts[_BARS:].sum())
        if self.strange or not bars:
            bars["(new values)"] = (0, self.strange)
        return bars

    def _bars_of_numbers(self) -> dict[str, tuple[int, int]]:
        edges = self.then.edges
        then = np.array(self.then.counts, int)
        unit = " characters" if self.column.kind == "text" else ""
        bars = {}
        for bins in np.array_split(np.arange(len(then)), min(_BARS, len(then))):
            if not len(edges):
                label = "(any value)"
            elif bins[-1] == len(edges):
                label = f"over {self.shown(edges[bins[0] - 1])}{unit}"
            elif bins[0] == 0:
                label = f"up to {self.shown(edges[bins[-1]])}{unit}"
            else:
                label = f"{self.shown(edges[bins[0] - 1])} to {self.shown(edges[bins[-1]])}{unit}"
            bars[label] = (then[bins].sum(), self.counts[bins].sum())
        return bars

    def _bars_of_words(self) -> dict[str, tuple[int, int]]:
        then = np.array(self.then.familiar)
        mostly = np.average(FAMILIARITY_STEPS, weights=then) * 3 / 4 <= FAMILIARITY_STEPS
        return {
            "familiar words": (then[mostly].sum(), self.familiar[mostly].sum()),
            "other words": (then[~mostly].sum(), self.familiar[~mostly].sum()),
        }
