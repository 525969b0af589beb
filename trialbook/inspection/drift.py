"""Whether new rows differ from a model's training rows, by more than chance and enough to matter.

Both the training rows and the new ones are samples, and every test allows for that. The tests
share one level among them (Bonferroni), so a batch like the training rows seldom fails any.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.errors import Notice
from trialbook.features.categories import CategoryEncoder
from trialbook.inspection.column_tally import ColumnMove, ColumnTally
from trialbook.io.cells import listed
from trialbook.models.chance import chance_of_at_least
from trialbook.models.model import Model
from trialbook.models.profile import FAMILIARITY_STEPS, ColumnProfile, Profile, made_up_rows
from trialbook.rounding import shown
from trialbook.tasks.task import Task

_LEVEL = 0.04
_TESTS_A_COLUMN = 3
_FEWEST_ROWS = 30  # for a test of a distribution
_FEWEST_EMPTY_ROWS = 10  # for a column that has no value at all to be told
_FEWEST_ROWS_OF_FORMAT_1 = 5
_NEW_SHARE = 0.05  # of the rows, for unseen values, new gaps and values out of range
_RANK_SHIFT = 0.04  # of the mean rank, which runs from 0 to 1
_SPREAD_SHIFT = 0.04  # of the mean distance from the middle rank, which is 0.5 on that scale
_SHARE_SHIFT = 0.08  # of a category's value, or of the words that are common
_ANSWER_SHIFT = 0.2  # of the labels' standard deviation
_NEVER_SEEN = 0.02  # rows that training is taken to have had of what it never had
_MOST_LEVELS_TESTED = 50
_MOST_SHOWN = 20
_MADE_UP_ROWS = 40  # on which the model's reliance on the changed columns is measured
_MOST_COLUMNS_MEASURED = 100
_DIRECTIONS = {"date": ("later", "earlier"), "text": ("longer", "shorter")}
SCORE_IT = "Score the model on labelled rows with `trialbook evaluate`."

Reliance = Callable[[list[str]], Mapping[str, float]]


class DriftMonitor:
    """It takes the rows in as many pieces as they come."""

    def __init__(self, columns: Sequence[Column], profile: Profile, task: Task) -> None:
        self._task = task
        self._profile = profile
        self._tallies = {
            column.name: ColumnTally(column, profile.columns[column.name], profile.rows)
            for column in columns
            if column.name in profile.columns and not column.is_time  # later rows are later
        }
        self._rows = 0
        # Of the outputs, less their means in training.
        self._sums = np.zeros(len(profile.output_means))
        self._squares = np.zeros(len(profile.output_means))

    def add(self, rows: TypedRows, raw_outputs: np.ndarray | None = None) -> None:
        self._rows += len(rows)
        if raw_outputs is not None and len(self._sums):
            centred = raw_outputs - self._profile.output_means
            self._sums += centred.sum(axis=0)
            self._squares += (centred**2).sum(axis=0)
        for name, tally in self._tallies.items():
            tally.add(rows[name])

    def warnings(self, reliance: Reliance | None = None) -> list[Notice]:
        """The columns that the model relies on come first, by `reliance` on each that is named."""
        level = _LEVEL / (_TESTS_A_COLUMN * len(self._tallies) + 1)
        found = [notice for tally in self._tallies.values() for notice in _changes(tally, level)]
        names = list(dict.fromkeys(str(notice.column) for notice in found))
        if reliance and len(names) > 1:
            sizes = reliance(names)
            found.sort(key=lambda notice: -sizes.get(str(notice.column), 0))
        unlisted = len(found) - _MOST_SHOWN
        if unlisted > 0:
            del found[_MOST_SHOWN:]
            message = f"{found[-1].message} {unlisted:,} more such changes are not listed."
            found[-1] = replace(found[-1], message=message)
        return found + self._shifted_answers(level)

    def moves(self, warnings: Sequence[Notice]) -> list[ColumnMove]:
        """Give the figures, then and now, of each column that these warnings name."""
        first: dict[str, Notice] = {}
        for notice in warnings:
            if notice.column:
                first.setdefault(notice.column, notice)
        return [self._tallies[name].move(notice) for name, notice in first.items()]

    def _shifted_answers(self, level: float) -> list[Notice]:
        if self._rows < _FEWEST_ROWS or not self._squares.any():
            return []
        shifts = self._sums / self._rows
        spreads = np.array(self._profile.output_spreads)
        # Training's own outputs are overfitted, so half the labels' spread is the least noise.
        variances = np.maximum(self._squares / self._rows - shifts**2, (spreads / 2) ** 2)
        errors = np.sqrt(variances / self._rows + spreads**2 / self._profile.rows)
        real = np.abs(shifts) > -special.ndtri(level / 2 / len(shifts)) * errors
        sizes = real * np.abs(shifts) / spreads.clip(np.finfo(float).tiny)
        output = self._task.main_output
        if output is None:
            output = int(sizes.argmax())
        if sizes[output] < _ANSWER_SHIFT:
            return []
        then = self._profile.output_means[output]
        what = self._task.output_in_words(output)
        message = (
            f"The answers have shifted: the mean {what} is {shown(then + shifts[output], 3)}, "
            f"against {shown(then, 3)} in training. {SCORE_IT}"
        )
        return [Notice("shifted_answers", None, message)]


def monitor_of(model: Model) -> DriftMonitor:
    profile = model.profile or _profile_of_format_1(model)
    return DriftMonitor(model.columns, profile, model.task)


def reliance_of(model: Model, names: list[str]) -> dict[str, float]:
    """Measure how far the outputs of made-up rows move when a column is shuffled. A text, which
    they lack, comes first."""
    rows = made_up_rows(model.columns, model.profile, _MADE_UP_ROWS)
    texts = {column.name: math.inf for column in model.columns if column.kind == "text"}
    names = [name for name in names if name not in texts][:_MOST_COLUMNS_MEASURED]
    # The rows as they are, followed by one copy for each name with that column reversed.
    order = np.arange(len(rows))
    copies = {}
    for name, values in rows.columns.items():
        orders = [order[::-1] if name == moved else order for moved in names]
        copies[name] = values[np.concatenate([order, *orders])]
    outputs = model.raw_outputs(TypedRows(copies, len(rows) * (len(names) + 1)))
    outputs = outputs.reshape(len(names) + 1, -1)
    moves = np.abs(outputs[1:] - outputs[0]).mean(axis=1)
    return texts | dict(zip(names, moves.tolist(), strict=True))


def _profile_of_format_1(model: Model) -> Profile:
    """It has no rows, and knows only the categories: enough to tell a column that is wholly unseen
    or empty."""
    anything = ColumnProfile(0, [0], None, [-math.inf, math.inf])
    columns = {column.name: anything for column in model.columns if column.kind != "category"}
    for member in model.members:
        encoder = member.preparation.encoder(CategoryEncoder)
        if encoder:
            for name, levels in encoder.levels.items():
                columns[name] = ColumnProfile(0, [0] * len(levels), levels)
    return Profile(0, columns)


def _changes(tally: ColumnTally, level: float) -> list[Notice]:
    """Each test gives its finding in words, if it has one."""
    name = tally.column.name
    notices = []
    finding = _new_gaps(tally, level)
    if finding:
        notices.append(Notice("new_gaps", name, f"{name!r} {finding}"))
    finding = _unfamiliar_text(tally, level)
    if finding:
        notices.append(Notice("unfamiliar_text", name, f"{name!r} {finding}"))
    finding = _strange_values(tally, level)
    if finding and tally.then.levels is None:
        notices.append(Notice("out_of_range", name, f"{name!r} {finding}"))
    elif finding:
        notices.append(Notice("unseen_categories", name, f"{name!r} {finding}"))
    finding = _shifted_distribution(tally, level)
    if finding:
        notices.append(Notice("shifted_distribution", name, f"{name!r} {finding}"))
    return notices


def _new_gaps(tally: ColumnTally, level: float) -> str | None:
    trained = tally.trained_rows
    was_filled = tally.then.missing < trained / 2
    is_empty = tally.missing == tally.rows >= _FEWEST_EMPTY_ROWS
    more_gaps = _is_excess(tally.missing, tally.rows, tally.then.missing, trained, level)
    if not (more_gaps or (is_empty and was_filled)):
        return None
    then = f", against {tally.then.missing / trained:.0%} in training" if trained else ""
    return f"is empty in {tally.missing:,} of {tally.rows:,} rows{then}. Check where it comes from."


def _strange_values(tally: ColumnTally, level: float) -> str | None:
    if not tally.strange:
        return None
    then = tally.then
    present = tally.rows - tally.missing
    had = tally.trained_rows - then.missing
    examples = listed(list(tally.examples))
    if then.levels is not None:
        # Values that training had once show how often new ones turn up (Good and Turing).
        if not _is_excess(tally.strange, present, then.counts.count(1), had, level):
            return None
        return (
            f"has values that training never had in {tally.strange:,} of {tally.rows:,} rows, such "
            f"as {examples}, and the model knows nothing of them. If a value was renamed, use its "
            "old name; else train again."
        )
    if not (
        _is_excess(tally.strange, present, then.extremes + 1, had, level)
        or _is_excess(tally.far, present, then.extremes, had, level)
    ):
        return None
    low, high = map(tally.shown, then.usual_range)
    aside = f" but for {then.extremes:,} extreme values" if then.extremes else ""
    return (
        f"is outside its training range, {low} to {high}{aside}, in {tally.outside:,} of "
        f"{tally.rows:,} rows, such as {examples}. Check its unit, or train again."
    )


def _unfamiliar_text(tally: ColumnTally, level: float) -> str | None:
    then = np.array(tally.then.familiar)
    now = tally.familiar
    if min(then.sum(), now.sum()) < _FEWEST_ROWS:
        return None
    if _change(FAMILIARITY_STEPS, then, now, level) > -_SHARE_SHIFT:
        return None
    return (
        f"has other words than in training: about {np.average(FAMILIARITY_STEPS, weights=now):.0%} "
        f"of a text's words are among the common ones, against "
        f"{np.average(FAMILIARITY_STEPS, weights=then):.0%} then. Check whether its language has "
        "changed or it is masked; else train again."
    )


def _shifted_distribution(tally: ColumnTally, level: float) -> str | None:
    then = np.array(tally.then.counts)
    if min(tally.counts.sum(), then.sum()) < _FEWEST_ROWS:
        return None
    test = _shifted_numbers if tally.then.levels is None else _shifted_levels
    how = test(tally, then, level)
    return f"has shifted: {how}. {SCORE_IT}" if how else None


def _shifted_levels(tally: ColumnTally, then: np.ndarray, level: float) -> str | None:
    assert tally.then.levels
    now = tally.counts
    tested = min(len(then), _MOST_LEVELS_TESTED)
    positions = np.arange(len(then))
    sizes = np.abs([_change(positions == at, then, now, level / tested) for at in range(tested)])
    at = int(sizes.argmax())
    if sizes[at] < _SHARE_SHIFT:
        return None
    present = tally.rows - tally.missing
    return (
        f"{tally.then.levels[at]!r} is {now[at] / present:.0%} of its values, against "
        f"{then[at] / then.sum():.0%} in training"
    )


def _shifted_numbers(tally: ColumnTally, then: np.ndarray, level: float) -> str | None:
    """Two thirds of the level go to a shift of the ranks, and the rest to a change of spread."""
    now = tally.counts
    ranks = (then.cumsum() - then / 2) / then.sum()
    what = "texts are" if tally.column.kind == "text" else "values are"
    shift = _change(ranks, then, now, level * 2 / 3)
    if abs(shift) >= _RANK_SHIFT:
        middle = int(np.abs(then.cumsum()[:-1] / then.sum() - 0.5).argmin())
        more, less = _DIRECTIONS.get(tally.column.kind, ("higher", "lower"))
        beyond = "after" if tally.column.kind == "date" else "above"
        return (
            f"its {what} {more if shift > 0 else less}, with "
            f"{now[middle + 1 :].sum() / now.sum():.0%} {beyond} "
            f"{tally.shown(tally.then.edges[middle])} against "
            f"{then[middle + 1 :].sum() / then.sum():.0%} in training"
        )
    spread = _change(2 * np.abs(ranks - 0.5), then, now, level / 3)
    if abs(spread) >= _SPREAD_SHIFT:
        return f"its {what} {'more' if spread > 0 else 'less'} spread out than in training"
    return None


def _is_excess(count: int, rows: int, then: int, trained: int, level: float) -> bool:
    """Say whether `count` of `rows` is clearly above `then` of `trained`."""
    if not count:
        return False
    if not trained:
        return count == rows >= _FEWEST_ROWS_OF_FORMAT_1
    if count / rows - then / trained < _NEW_SHARE:
        return False
    hits = then + 1 if then else _NEVER_SEEN
    return chance_of_at_least(count, rows, hits, trained - then + 1) < level


def _change(scores: np.ndarray, then: np.ndarray, now: np.ndarray, level: float) -> float:
    """Give the change in the mean of a score for each bin, or 0 if chance could explain it."""
    mean_then = np.average(scores, weights=then)
    mean_now = np.average(scores, weights=now)
    variance = max(
        np.average((scores - mean_then) ** 2, weights=then),
        np.average((scores - mean_now) ** 2, weights=now),
    )
    error = math.sqrt(variance * (1 / then.sum() + 1 / now.sum()))
    change = float(mean_now - mean_then)
    return change if abs(change) > -special.ndtri(level / 2) * error else 0.0
