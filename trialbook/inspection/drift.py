"""Whether new rows differ from a model's training rows, by more than chance and enough to matter.

Both the training rows and the new ones are samples, and every test allows for that. The tests
share one level among them (Bonferroni), so a batch like the training rows seldom fails any.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from trialbook.data.extremes import REACH
from trialbook.data.levels import NO_VALUE, UNSEEN
from trialbook.data.rows import Categories, TypedRows
from trialbook.data.table import Column
from trialbook.errors import Notice
from trialbook.features.categories import CategoryEncoder
from trialbook.io.cells import as_text, listed
from trialbook.models.model import Model
from trialbook.models.profile import ColumnProfile, Profile, made_up_rows, measured
from trialbook.rounding import shown

_LEVEL = 0.04
_FEWEST_ROWS = 30  # for a test of a distribution
_NEW_SHARE = 0.05  # of the rows, for unseen values, new gaps and values out of range
_RANK_SHIFT = 0.04  # of the mean rank, which runs from 0 to 1
_SPREAD_SHIFT = 0.04  # of the mean distance from the middle rank, which is 0.5 on that scale
_SHARE_SHIFT = 0.08  # of a category's value
_ANSWER_SHIFT = 0.2  # of the labels' standard deviation
_BEYOND = 0.05  # of the training range, by which a value must leave it
_NEVER_SEEN = 0.02  # rows that training is taken to have had of what it never had
_MOST_SHOWN = 20


@dataclass
class _Tally:
    counts: np.ndarray  # as in `ColumnProfile`
    missing: int = 0
    strange: int = 0  # unseen, or out of range
    far: int = 0  # of those, as far out as an extreme value
    examples: dict[str, None] = field(default_factory=dict)


class DriftMonitor:
    """It takes the rows in as many pieces as they come."""

    def __init__(
        self, columns: Sequence[Column], profile: Profile, classes: Sequence[str] = ()
    ) -> None:
        self._classes = classes
        self._columns = [c for c in columns if c.name in profile.columns]
        self._profile = profile
        self._tallies = {
            c.name: _Tally(np.zeros(len(profile.columns[c.name].counts), int))
            for c in self._columns
        }
        self._rows, self._sums, self._squares = 0, *np.zeros((2, len(profile.output_means)))

    def add(self, rows: TypedRows, raw_outputs: np.ndarray | None = None) -> None:
        self._rows += len(rows)
        if raw_outputs is not None and len(self._sums):
            centred = raw_outputs - self._profile.output_means
            self._sums = self._sums + centred.sum(axis=0)
            self._squares = self._squares + (centred**2).sum(axis=0)
        for column in self._columns:
            own = self._profile.columns[column.name]
            tally = self._tallies[column.name]
            values = rows[column.name]
            if own.levels is not None:
                bins = own.matcher.match(values)
                strange = bins == UNSEEN
                known = bins >= 0
                tally.missing += int((bins == NO_VALUE).sum())
            else:
                numbers = measured(values)
                (low, high) = self._profile.ranges[column.name]
                bins = own.edges.searchsorted(numbers)
                known = ~np.isnan(numbers)
                span = high - low
                tally.missing += len(rows) - int(known.sum())
                strange = (numbers < low - _BEYOND * span) | (numbers > high + _BEYOND * span)
                if column.kind == "text":
                    strange[:] = False
                elif strange.any():
                    tally.far += int(
                        ((numbers < low - REACH * span) | (numbers > high + REACH * span)).sum()
                    )
            tally.counts += np.bincount(bins[known], minlength=len(tally.counts))
            if count := int(strange.sum()):
                tally.strange += count
                first = values[np.flatnonzero(strange)[:20]]
                cells = (
                    [first.names[code] for code in first.codes]
                    if isinstance(first, Categories)
                    else first.tolist()
                )
                tally.examples |= dict.fromkeys(
                    map(as_text, cells[: 20 * (len(tally.examples) < 3)])
                )

    def warnings(
        self, reliance: Callable[[list[str]], Mapping[str, float]] | None = None
    ) -> list[Notice]:
        """The columns that the model relies on come first, by `reliance` on each that is named."""
        level = _LEVEL / (3 * len(self._columns) + 1)
        found = [notice for column in self._columns for notice in self._of_column(column, level)]
        if reliance and len(names := list(dict.fromkeys(str(each.column) for each in found))) > 1:
            sizes = reliance(names)
            found.sort(key=lambda notice: -sizes.get(str(notice.column), 0))
        if len(found) > _MOST_SHOWN:
            last = found[_MOST_SHOWN - 1]
            more = len(found) - _MOST_SHOWN
            found[_MOST_SHOWN - 1 :] = [
                replace(last, message=f"{last.message} {more:,} more such changes are not listed.")
            ]
        return found + self._of_answers(level)

    def _of_column(self, column: Column, level: float) -> Iterator[Notice]:
        name = column.name
        own = self._profile.columns[column.name]
        tally = self._tallies[column.name]
        trained = self._profile.rows
        present = self._rows - tally.missing
        had = trained - own.missing
        empty = not present and own.missing < trained / 2 and self._rows >= 10
        if empty or _is_excess(tally.missing, self._rows, own.missing, trained, level):
            then = f", against {own.missing / trained:.0%} in training" if trained else ""
            message = (
                f"{name!r} is empty in {tally.missing:,} of {self._rows:,} rows{then}. Check where "
                "it comes from."
            )
            yield Notice("new_gaps", name, message)
        if tally.strange:
            rows = f"{tally.strange:,} of {self._rows:,} rows"
            examples = listed(list(tally.examples)[:3])
            # Values that training had once show how often new ones turn up (Good and Turing).
            if own.levels is not None and _is_excess(
                tally.strange, present, own.counts.count(1), had, level
            ):
                message = (
                    f"{name!r} has values that training never had in {rows}, such as {examples}, "
                    "and the model knows nothing of them. If a value was renamed, use its old "
                    "name; else train again."
                )
                yield Notice("unseen_categories", name, message)
            elif own.levels is None and (
                _is_excess(tally.strange, present, 1, had, level)
                or _is_excess(tally.far, present, 0, had, level)
            ):
                ends = " to ".join(_shown(column, end) for end in self._profile.ranges[name])
                message = (
                    f"{name!r} is outside its training range, {ends}, in {rows}, such as "
                    f"{examples}. Check its unit, or train again."
                )
                yield Notice("out_of_range", name, message)
        if min(tally.counts.sum(), sum(own.counts)) >= _FEWEST_ROWS and (
            how := self._shift(column, level)
        ):
            yield Notice(
                "shifted_distribution",
                name,
                f"{name!r} has shifted: {how}. Score the model on labelled rows with `trialbook "
                "evaluate`.",
            )

    def _shift(self, column: Column, level: float) -> str | None:
        own = self._profile.columns[column.name]
        now = self._tallies[column.name].counts
        then = np.array(own.counts)
        if own.levels is not None:
            common = min(len(then), 50)
            sizes = np.array(
                [
                    _change(np.arange(len(then)) == k, then, now, level / common)
                    for k in range(common)
                ]
            )
            k = int(np.abs(sizes).argmax())
            words = (
                f"{own.levels[k]!r} is {now[k] / now.sum():.0%} of its values, against "
                f"{then[k] / then.sum():.0%} in training"
            )
            return words if abs(sizes[k]) >= _SHARE_SHIFT else None
        ranks = (then.cumsum() - then / 2) / then.sum()
        what = "texts are" if column.kind == "text" else "values are"
        if abs(shift := _change(ranks, then, now, level * 2 / 3)) >= _RANK_SHIFT:
            middle = int(np.abs(then.cumsum()[:-1] / then.sum() - 0.5).argmin())
            above = [each[middle + 1 :].sum() / each.sum() for each in (now, then)]
            more, less = {"date": ("later", "earlier"), "text": ("longer", "shorter")}.get(
                column.kind, ("higher", "lower")
            )
            return (
                f"its {what} {more if shift > 0 else less}, with {above[0]:.0%} beyond "
                f"{_shown(column, own.edges[middle])} against {above[1]:.0%} in training"
            )
        if abs(spread := _change(2 * np.abs(ranks - 0.5), then, now, level / 3)) >= _SPREAD_SHIFT:
            return f"its {what} {'more' if spread > 0 else 'less'} spread out than in training"
        return None

    def _of_answers(self, level: float) -> list[Notice]:
        if self._rows < _FEWEST_ROWS or not self._squares.any():
            return []
        shifts = self._sums / self._rows
        spreads = np.array(self._profile.output_spreads)
        variances = self._squares / self._rows - shifts**2
        errors = np.sqrt(
            np.maximum(variances, spreads**2 / 4) / self._rows + spreads**2 / self._profile.rows
        )
        real = np.abs(shifts) > -special.ndtri(level / 2 / len(shifts)) * errors
        sizes = real * np.abs(shifts) / spreads.clip(1e-300)
        k = len(sizes) - 1 if len(sizes) == 2 else int(sizes.argmax())
        if sizes[k] < _ANSWER_SHIFT:
            return []
        then = self._profile.output_means[k]
        what = f"probability of {self._classes[k]!r}" if self._classes else "prediction"
        message = (
            f"The answers have shifted: the mean {what} is {shown(then + shifts[k], 3)}, against "
            f"{shown(then, 3)} in training. Score the model on labelled rows with `trialbook "
            "evaluate`."
        )
        return [Notice("shifted_answers", None, message)]


def monitor_of(model: Model) -> DriftMonitor:
    return DriftMonitor(
        model.columns, model.profile or _profile_of_format_1(model), model.task.classes
    )


def reliance_of(model: Model, names: list[str]) -> dict[str, float]:
    """How far the outputs of made-up rows move when a column is shuffled. A text, which they
    lack, comes first."""
    rows = made_up_rows(model.columns, model.profile, 40)
    texts = {column.name: math.inf for column in model.columns if column.kind == "text"}
    names = [name for name in names if name not in texts][:100]
    order = np.arange(len(rows))
    shuffled = {
        name: values[
            np.concatenate([order, *(order[::-1] if name == moved else order for moved in names)])
        ]
        for name, values in rows.columns.items()
    }
    outputs = model.raw_outputs(TypedRows(shuffled, len(rows) * (len(names) + 1))).reshape(
        len(names) + 1, -1
    )
    return texts | dict(
        zip(names, np.abs(outputs[1:] - outputs[0]).mean(axis=1).tolist(), strict=True)
    )


def _profile_of_format_1(model: Model) -> Profile:
    """It has no rows, and knows only the categories: enough to tell a column that is wholly unseen
    or empty."""
    encoders = (member.preparation.encoder(CategoryEncoder) for member in model.members)
    levels = {
        name: each for encoder in encoders if encoder for name, each in encoder.levels.items()
    }
    columns = {name: ColumnProfile(0, [0] * len(each), each) for name, each in levels.items()}
    anything = ColumnProfile(0, [0], None, [-math.inf, math.inf])
    return Profile(0, {c.name: anything for c in model.columns if c.kind != "category"} | columns)


def _is_excess(count: int, rows: int, then: int, trained: int, level: float) -> bool:
    """Whether `count` of `rows` is clearly above `then` of `trained`: a beta-binomial test."""
    if not count:
        return False
    if not trained:
        return count == rows >= 5
    if count / rows - then / trained < _NEW_SHARE:
        return False
    a = then + (1 if then else _NEVER_SEEN)
    b = trained - then + 1
    k = np.arange(count, rows + 1)
    ways = -special.betaln(k + 1, rows - k + 1) - math.log(rows + 1)
    return bool(
        np.exp(ways + special.betaln(k + a, rows - k + b) - special.betaln(a, b)).sum() < level
    )


def _change(scores: np.ndarray, then: np.ndarray, now: np.ndarray, level: float) -> float:
    """The change in the mean of a score for each bin, or 0 if chance could explain it."""
    means = [counts @ scores / counts.sum() for counts in (then, now)]
    variance = max(
        counts @ (scores - mean) ** 2 / counts.sum()
        for counts, mean in zip((then, now), means, strict=True)
    )
    error = math.sqrt(variance * (1 / then.sum() + 1 / now.sum()))
    return float(means[1] - means[0]) * (
        abs(means[1] - means[0]) > -special.ndtri(level / 2) * error
    )


def _shown(column: Column, value: float) -> str:
    return str(np.datetime64(math.floor(value), "D")) if column.kind == "date" else f"{value:.6g}"
