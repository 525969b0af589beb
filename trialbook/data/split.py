"""Which rows are for training and which for the test, and the folds of the training rows."""

import math
import warnings
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn import model_selection

from trialbook.data.keys import draws
from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.io.cells import as_text, rows_named

Fold = tuple[np.ndarray, np.ndarray]  # positions in the table: to fit on, and to hold out

_GROUP_DRAWS = 20
_MAX_HELD_ROWS = 30_000  # in a fold: scoring more would cost time and change no choice
THREE_PASSES_BELOW = 300  # training rows
_MAX_STRATIFIED_GROUPS = 2000  # balancing classes over groups takes a Python loop per group


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray
    description: str
    groups: np.ndarray | None = None  # a number for each of the table's rows
    times: np.ndarray | None = None
    keys: np.ndarray | None = None  # with --id: each row's identifier, or its group's name


@dataclass(frozen=True, eq=False)
class Folds:
    """`rows` holds one pass over the training rows after another, each of `per_pass` folds."""

    rows: list[Fold]
    per_pass: int
    forward: bool = (
        False  # each is fitted on more of the past, so their mean is no match for a refit
    )

    def __len__(self) -> int:
        return len(self.rows)

    def others(self, fold: int) -> list[int]:
        return other_folds(fold, self.per_pass, len(self))

    @property
    def most_fitted(self) -> int:
        """The rows that the largest fold is fitted on."""
        return max(len(fitted) for fitted, _ in self.rows)

    @property
    def held_share(self) -> float:
        """Held rows for each fitted row, on average."""
        return float(np.mean([len(held) / len(fitted) for fitted, held in self.rows]))


def other_folds(fold: int, per_pass: int, count: int) -> list[int]:
    """The other folds of a fold's pass, which share no held row with it."""
    start = fold - fold % per_pass
    return [each for each in range(start, min(start + per_pass, count)) if each != fold]


def split_table(
    table: Table,
    test_size: float,
    seed: int,
    stratify: bool = True,
    group: str | None = None,
    time: str | None = None,
    given_from: int | None = None,
    strata: np.ndarray | None = None,
    ids: np.ndarray | None = None,
) -> Split:
    """`given_from` is where the rows of a user's own test table begin. `strata` are the classes
    whose shares `stratify` keeps, by default the labels. With `ids`, no row's side depends on
    another row."""
    strata = table.labels if strata is None else strata
    keys = ids
    if ids is not None and group:
        names = table.frame[group].astype(object)
        keys = np.where(names.isna(), ids, names.map(as_text).to_numpy(object))
    groups = group_numbers(table.frame[group]) if group else None
    rows = np.arange(len(table))
    times = _times(table, time, rows[:given_from]) if time else None
    if given_from is not None:
        train = rows[:given_from]
        test = rows[given_from:]
        how = "from the given test table"
    elif times is not None:
        train, test = _split_by_time(times, groups, test_size)
        how = f"the latest by {time!r}"
        if group and (gone := len(rows) - len(train) - len(test)):
            how += f"; {gone:,} earlier rows of the test rows' groups are not used"
    elif keys is not None:
        held = draws(keys, seed, "split") < test_size
        train = rows[~held]
        test = rows[held]
        how = f"by {'groups of ' + repr(group) if group else '--id'}"
        if not len(test):
            raise InputError(f"--test-size {test_size:g} leaves no test rows. Raise it.")
    elif groups is not None:
        train, test = _split_groups(strata, groups, test_size, seed, stratify)
        how = f"whole groups of {group!r}"
    else:
        train, test, how = _split_at_random(strata, test_size, seed, stratify)
    if ids is not None:  # so that the file's order changes no fit
        train, test = (part[np.argsort(draws(ids[part], seed, "order"))] for part in (train, test))
    if len(np.unique(table.labels[train])) < 2:
        what = "classes" if table.classes else "different targets"
        raise InputError(
            f"The {len(train)} training rows hold fewer than two {what} (test rows: {how}). "
            "Lower --test-size, split another way, or bring more rows."
        )
    description = f"{len(train):,} training rows and {len(test):,} test rows ({how})"
    return Split(train, test, description, groups, times, keys)


def make_folds(
    labels: np.ndarray, split: Split, count: int, seed: int, stratify: bool = True
) -> Folds:
    """At most `count` folds a pass: fewer where rows, groups or times are too few."""
    train = split.train
    if split.times is not None:
        forward = _forward_folds(train, split.times, split.groups, count)
        return _checked(Folds(forward, len(forward), forward=True), "distinct times")
    y = labels[train]
    random = np.random.RandomState(seed)
    groups = None if split.groups is None else split.groups[train]
    units = len(train) if groups is None else len(np.unique(groups))
    stratify = stratify and np.bincount(y).max() >= min(count, units)
    count = min(count, units)
    if count < 2:
        return _checked(Folds([], 0), "groups")
    if groups is None:
        kind = model_selection.StratifiedKFold if stratify else model_selection.KFold
    elif stratify and units <= _MAX_STRATIFIED_GROUPS:
        kind = model_selection.StratifiedGroupKFold
    else:
        kind = model_selection.GroupKFold
    passes = (
        1
        if count == units
        else 3
        if len(train) < THREE_PASSES_BELOW
        else 2
        if len(train) < 1000
        else 1
    )
    if split.keys is not None:
        return _folds_by_key(train, split.keys, count, passes, seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        parts = [
            part
            for _ in range(passes)
            for part in kind(count, shuffle=True, random_state=random).split(y, y, groups)
        ]
    if not all(len(held) for _, held in parts):  # stratifying few groups can leave a fold empty
        return make_folds(labels, split, count, seed, stratify=False)
    rows = [(train[fitted], subsample(train[held], _MAX_HELD_ROWS)) for fitted, held in parts]
    return Folds(rows, count)


def _folds_by_key(train: np.ndarray, keys: np.ndarray, count: int, passes: int, seed: int) -> Folds:
    """A pass that would leave a fold empty is drawn again, and then with fewer folds."""
    rows: list[Fold] = []
    for attempt in range(20):
        fold = (draws(keys[train], seed, f"fold {attempt}") * count).astype(int)
        if len(np.unique(fold)) == count and len(rows) < passes * count:
            rows += [
                (train[fold != k], subsample(train[fold == k], _MAX_HELD_ROWS))
                for k in range(count)
            ]
        if len(rows) == passes * count:
            break
    if not rows and count > 2:
        return _folds_by_key(train, keys, count - 1, passes, seed)
    return _checked(Folds(rows, count), "rows or groups")


def subsample(rows: np.ndarray, most: int | None) -> np.ndarray:
    """At most so many of the rows, in their order: the same random sample every time."""
    if most is None or len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]


def _checked(folds: Folds, unit: str) -> Folds:
    if len(folds) < 2:
        raise InputError(
            f"The training rows have too few {unit} to make two folds. Lower --test-size, "
            "or split by a finer column."
        )
    return folds


def _split_at_random(
    labels: np.ndarray, test_size: float, seed: int, stratify: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    rows = np.arange(len(labels))
    counts = np.bincount(labels)
    lone = counts[labels] == 1 if stratify else np.zeros(len(rows), bool)
    rest = rows[~lone]
    size = math.ceil(test_size * len(rest))
    if not 0 < size < len(rest):
        raise InputError(
            f"--test-size {test_size:g} leaves no training rows or no test rows of the "
            f"{len(rows)}. Change it, or bring more rows."
        )
    stratify = stratify and min(size, len(rest) - size) >= int((counts > 1).sum())
    train, test = model_selection.train_test_split(
        rest, test_size=test_size, random_state=seed, stratify=labels[rest] if stratify else None
    )
    return np.concatenate([train, rows[lone]]), test, "stratified" if stratify else "at random"


def _split_groups(
    strata: np.ndarray, groups: np.ndarray, test_size: float, seed: int, stratify: bool
) -> Fold:
    """Of several draws of groups, the one that comes nearest to the share in every class."""
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise InputError("--group names a column with a single value. Name one with several.")
    labels = strata if stratify else np.zeros(len(strata), int)
    totals = np.bincount(labels)
    random = np.random.default_rng(seed)

    def draw() -> np.ndarray:
        order = random.permutation(len(sizes))
        rows = sizes[order[: max(len(sizes) - 2, 1)]].cumsum()  # two groups are left to fold
        count = np.abs(rows - test_size * len(groups)).argmin() + 1
        return (order.argsort() < count)[groups]

    def distance(held: np.ndarray) -> tuple[int, float]:
        shares = np.bincount(labels[held], minlength=len(totals)) / totals
        return int((shares == 1).sum()), float(((shares - test_size) ** 2).sum())

    held = min((draw() for _ in range(_GROUP_DRAWS)), key=distance)
    return np.flatnonzero(~held), np.flatnonzero(held)


def _split_by_time(times: np.ndarray, groups: np.ndarray | None, test_size: float) -> Fold:
    if not len(starts := _starts(times, np.array([1 - test_size]))):
        raise InputError("--time names a column with a single value. Name one with several.")
    late = times >= starts[0]
    train, test = _without_shared_groups((np.flatnonzero(~late), np.flatnonzero(late)), groups)
    if not len(train):
        raise InputError(
            "Every group has rows in the test period, so --group with --time leaves nothing to "
            "train on. Give --time alone to score on these groups' future, or --group alone to "
            "score on new groups."
        )
    return train, test


def _starts(times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The times before which lie most nearly these shares of the rows. Equal times stay whole."""
    distinct, counts = np.unique(times, return_counts=True)
    before = counts.cumsum()[:-1] / len(times)
    if len(before) <= len(shares):
        return distinct[1:]
    return distinct[1:][np.unique([np.abs(before - share).argmin() for share in shares])]


def _forward_folds(
    train: np.ndarray, times: np.ndarray, groups: np.ndarray | None, count: int
) -> list[Fold]:
    """Cut the rows into `count` + 1 periods. Each but the first is scored by those before it."""
    when = times[train]
    edges = [*_starts(when, np.arange(1, count + 1) / (count + 1)), np.inf]
    folds = [
        _without_shared_groups((train[when < start], train[(when >= start) & (when < end)]), groups)
        for start, end in pairwise(edges)
    ]
    return [(fitted, subsample(held, _MAX_HELD_ROWS)) for fitted, held in folds if len(fitted)]


def _without_shared_groups(rows: Fold, groups: np.ndarray | None) -> Fold:
    earlier, later = rows
    return rows if groups is None else (earlier[~np.isin(groups[earlier], groups[later])], later)


def group_numbers(values: pd.Series) -> np.ndarray:
    """A row with no group is a group of its own."""
    numbers, names = pd.factorize(values)
    return np.where(numbers < 0, len(names) - 1 + (numbers < 0).cumsum(), numbers)


def _times(table: Table, name: str, needed: np.ndarray) -> np.ndarray:
    """Each row's place in time. Only the `needed` rows must have one; others may get -1."""
    values = table.frame[name]
    if (empty := values.isna().to_numpy()[needed]).any():
        raise InputError(
            f"--time {name!r} is empty in {rows_named(table.row_numbers[needed[empty]])}. Fill "
            "in the times, or remove those rows."
        )
    if isinstance(values.dtype, pd.CategoricalDtype):
        raise InputError(
            f"--time needs dates or numbers, but {name!r} holds text such as "
            f"{values.cat.categories[0]!r}. Write its dates as 2024-01-31."
        )
    return pd.factorize(values, sort=True)[0]
