"""Which rows are for training and which for the test, and the folds of the training rows."""

import math
import warnings
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn import model_selection

from trialbook.data.gaps import before_given_test, overlaps, usable_at, usable_from
from trialbook.data.keys import draws
from trialbook.data.split_plan import SplitPlan, span_in_words
from trialbook.data.table import Table
from trialbook.errors import InputError
from trialbook.io.cells import as_text, listed
from trialbook.lists import joined

Fold = tuple[np.ndarray, np.ndarray]  # positions in the table: to fit on, and to hold out

AT_RANDOM = SplitPlan()
THREE_PASSES_BELOW = 300  # training rows
_TWO_PASSES_BELOW = 1000
_GROUP_DRAWS = 20
_FOLD_DRAWS = 20
_MAX_HELD_ROWS = 30_000  # in a fold: scoring more would cost time and change no choice
_MAX_STRATIFIED_GROUPS = 2000  # balancing classes over groups takes a Python loop per group


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray
    description: str
    groups: np.ndarray | None = None  # a number for each of the table's rows
    times: np.ndarray | None = None
    keys: np.ndarray | None = None  # with --id: each row's identifier, or its group's name
    plan: SplitPlan = AT_RANDOM
    given: bool = False  # the test rows are the user's own table
    # Where some rows must wait: for each row, the first time that a fit on it may score.
    usable_from: np.ndarray | None = None
    entities: np.ndarray | None = None  # a number for each row, where labels carry over
    lacks_gap: bool = False  # the labels of training rows look ahead into the user's test rows

    @property
    def kind(self) -> str:
        if self.given:
            return "test_data"
        if self.keys is not None and self.plan.kind == "random":
            return "id"
        return self.plan.kind

    @property
    def column(self) -> str | None:
        return next(iter(self.plan.columns), None)

    @property
    def is_undivided(self) -> bool:
        """A saved model's later rows are not split, so the baseline learns from those it scores."""
        return np.array_equal(self.train, self.test)

    @property
    def question(self) -> str:
        """The rows for which the test score holds."""
        return "rows like those of the test table" if self.given else self.plan.question

    @property
    def dependent(self) -> np.ndarray | None:
        """A number for each row, which it shares with those whose errors go with its own."""
        return self.entities if self.groups is None else self.groups

    @property
    def folds_by_entity(self) -> bool:
        """Whether the training rows are too short a time for two folds with the gap."""
        if self.plan.short_clock is not None:
            return self.times is not None
        if not self.plan.gap or self.entities is None:
            return False
        assert self.times is not None
        assert self.usable_from is not None
        times = self.times[self.train]
        return len(np.unique(times[times >= self.usable_from[self.train].min()])) < 2

    @property
    def precautions(self) -> list[str]:
        """Sentences on the time and the columns that the split leaves out."""
        plan = self.plan
        sentences = []
        places = []
        if len(self.test) and not self.is_undivided and not self.lacks_gap:
            places.append("before the test rows")
        if not self.folds_by_entity:
            places.append("in each fold")
        if plan.gap and places:
            gap = span_in_words(plan.gap, plan.clock)
            sentences.append(f"A gap of {gap} is left {joined(places)}.")
        if self.lacks_gap:
            sentences.append(self._without_gap())
        elif plan.gap_is_short:
            fact = "That gap is clearly shorter" if plan.gap else "No gap is left"
            sentences.append(f"{fact}, so the score is too good if the label does look so far.")
        if plan.short_clock is not None:
            window = span_in_words(plan.window, plan.clock)
            sentences.append(
                f"The table is too short a time for a gap of {window}, so each {plan.group!r} "
                f"stays on one side of {'each fold' if self.given else 'the split'}."
            )
        elif self.folds_by_entity:
            entity = listed(plan.entity)
            sentences.append(f"The folds lack room for a gap, and keep each {entity} whole.")
        if plan.why and plan.left_out and not plan.part:
            sentences.append(f"The model does not use {listed(plan.left_out)}.")
        return sentences

    def _without_gap(self) -> str:
        fact = "There is no gap before the test rows, which are too near the training rows in time"
        entities = self.entities
        if entities is not None and not np.isin(entities[self.test], entities[self.train]).any():
            return f"{fact}, but the two tables share no {listed(self.plan.entity)}."
        return f"{fact}. So their labels overlap, and the score is likely too good."

    @property
    def reason(self) -> str:
        """Which question the score answers, why, and which flag asks another."""
        answer, *flags = self._answer_and_flags()
        if self.plan.why and self.plan.window:
            flags.append("--gap sets the gap.")
        if self.plan.why and self.plan.left_out and not self.plan.part:
            flags.append("--features keeps a column.")
        return " ".join([answer, *self.precautions, *flags])

    def _answer_and_flags(self) -> list[str]:
        plan = self.plan
        opening = f"The score is for {self.question}"
        if self.given and plan.why:
            return [f"{opening}. The folds are for {plan.question}, since {plan.why}."]
        if self.given:
            return [f"{opening}."]
        if plan.why:
            return [f"{opening}, since {plan.why}.", "--split random would ignore that."]
        if plan.kind != "random":
            return [f"{opening}, as was asked."]
        if not plan.found:
            return [f"{opening}, if the rows are independent.", "--split auto would check that."]
        if not plan.questions:
            return [
                f"{opening}: no copies, groups or order in time were found to matter.",
                "--group asks about new groups, and --time about later rows.",
            ]
        others = joined([other.question for other in plan.questions])
        flags = joined([other.flag for other in plan.questions if other.flag], "or")
        asking = [f"{flags} would train and test for that."] if flags else []
        return [f"{opening}. It may differ for {others}.", *asking]

    def related(self, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Give these rows' groups and their times, where the split has such."""
        groups = None if self.dependent is None else self.dependent[rows]
        times = None if self.times is None else self.times[rows]
        return groups, times

    def to_dict(self) -> dict[str, str | None]:
        return {"kind": self.kind, "column": self.column, "reason": self.reason}


@dataclass(frozen=True, eq=False)
class Folds:
    """`rows` holds one pass over the training rows after another, each of `per_pass` folds."""

    rows: list[Fold]
    per_pass: int
    # Each fold is fitted on more of the past, so their mean is no match for a refit.
    forward: bool = False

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
        """Held rows for each fitted row, which is how far the folds' scores are correlated.

        Forward folds give 0, since no two of them are each fitted on the other's held rows.
        """
        if self.forward:
            return 0.0
        return float(np.mean([len(held) / len(fitted) for fitted, held in self.rows]))


def other_folds(fold: int, per_pass: int, count: int) -> list[int]:
    """List the other folds of a fold's pass, which share no held row with it."""
    start = fold - fold % per_pass
    return [other for other in range(start, min(start + per_pass, count)) if other != fold]


def split_table(
    table: Table,
    test_size: float,
    seed: int,
    stratify: bool = True,
    plan: SplitPlan = AT_RANDOM,
    given_from: int | None = None,
    strata: np.ndarray | None = None,
    ids: np.ndarray | None = None,
) -> Split:
    """Part the rows into training rows and test rows, as the plan says.

    A `test_size` of 0 keeps no test rows. `given_from` is where the rows of a user's own test table
    begin. `strata` are the classes whose shares `stratify` keeps, by default the labels. With
    `ids`, no row's side depends on another row.
    """
    if strata is None:
        strata = table.labels
    groups = plan.groups(table)
    times = plan.times(table)
    usable = None if times is None else usable_from(table, plan, times)
    keys = None if ids is None else _keys(ids, plan.group_names(table), groups)
    whole = "copies kept together" if plan.copies else f"whole groups of {plan.group!r}"
    rows = np.arange(len(table))
    if not test_size:
        train = rows
        test = rows[:0]
        how = "none were asked for"
    elif given_from is not None:
        train = rows[:given_from]
        test = rows[given_from:]
        how = "from the given test table"
        if times is not None:
            train = before_given_test(train, test, times, usable, bool(plan.gap))
            how += _unused_in_words(rows, train, test, times, plan)
    elif times is not None and groups is not None and plan.short_clock is not None:
        earlier, later = _split_by_time(times, usable, None, test_size)
        fitted, held = _split_groups(strata, groups, test_size, seed, stratify)
        train = np.intersect1d(earlier, fitted)
        test = np.intersect1d(later, held)
        how = f"the latest by {plan.time_in_words}, of {whole} that training lacks"
    elif times is not None:
        train, test = _split_by_time(times, usable, groups, test_size)
        how = f"the latest by {plan.time_in_words}"
        how += _unused_in_words(rows, train, test, times, plan)
    elif keys is not None:
        held = draws(keys, seed, "split") < test_size
        train = rows[~held]
        test = rows[held]
        how = "by --id" if groups is None else whole
        if not len(test):
            raise InputError(f"--test-size {test_size:g} leaves no test rows. Raise it.")
    elif groups is not None:
        train, test = _split_groups(strata, groups, test_size, seed, stratify)
        how = whole
    else:
        train, test, how = _split_at_random(strata, test_size, seed, stratify)
    if plan.gap and not len(train):
        raise InputError(
            f"A gap of {plan.gap} before the test rows leaves no row to train on. Give a shorter "
            "--gap, lower --test-size, or bring a longer history."
        )
    if ids is not None:  # so that the file's order changes no fit
        train = train[np.argsort(draws(ids[train], seed, "order"))]
        test = test[np.argsort(draws(ids[test], seed, "order"))]
    if len(np.unique(table.labels[train])) < 2:
        what = "classes" if table.classes else "different targets"
        raise InputError(
            f"The {len(train)} training rows hold fewer than two {what} (test rows: {how}). "
            "Lower --test-size, split another way, or bring more rows."
        )
    description = f"{len(train):,} training rows and {len(test):,} test rows ({how})"
    if not test_size:
        description = f"{len(train):,} training rows"
    is_given = given_from is not None
    entities = plan.entities(table)
    split = Split(train, test, description, groups, times, keys, plan, is_given, usable, entities)
    return replace(
        split, lacks_gap=is_given and len(test) > 0 and overlaps(table, plan, train, test)
    )


def make_folds(
    labels: np.ndarray, split: Split, count: int, seed: int, stratify: bool = True
) -> Folds:
    """Make at most `count` folds a pass: fewer where rows, groups or times are too few."""
    train = split.train
    if split.folds_by_entity:
        split = Split(train, split.test, split.description, groups=split.dependent)
    if split.times is not None:
        forward = _forward_folds(train, split.times, split.usable_from, split.groups, count)
        if split.plan.gap and len(forward) < 2:
            raise InputError(
                f"The training rows are too short a time for two folds with a gap of "
                f"{split.plan.gap}. Give a shorter --gap, lower --test-size, or bring a longer "
                "history."
            )
        lacking = (
            "distinct times" if split.groups is None else "groups that end before others begin"
        )
        return _checked(Folds(forward, len(forward), forward=True), lacking)
    y = labels[train]
    groups = None if split.groups is None else split.groups[train]
    units = len(train) if groups is None else len(np.unique(groups))
    count = min(count, units)
    if count < 2:
        return _checked(Folds([], 0), "groups")
    passes = 1 if count == units else _passes(len(train))
    if split.keys is not None:
        return _folds_by_key(train, split.keys, count, passes, seed)
    stratify = stratify and np.bincount(y).max() >= count
    if groups is None:
        kind = model_selection.StratifiedKFold if stratify else model_selection.KFold
    elif stratify and units <= _MAX_STRATIFIED_GROUPS:
        kind = model_selection.StratifiedGroupKFold
    else:
        kind = model_selection.GroupKFold
    random = np.random.RandomState(seed)
    parts = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for _ in range(passes):
            parts += kind(count, shuffle=True, random_state=random).split(y, y, groups)
    if not all(len(held) for _, held in parts):  # stratifying few groups can leave a fold empty
        return make_folds(labels, split, count, seed, stratify=False)
    rows = [(train[fitted], subsample(train[held], _MAX_HELD_ROWS)) for fitted, held in parts]
    return Folds(rows, count)


def subsample(rows: np.ndarray, most: int | None) -> np.ndarray:
    """Take at most so many of the rows, in their order: the same random sample every time."""
    if most is None or len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]


def _passes(training_rows: int) -> int:
    if training_rows < THREE_PASSES_BELOW:
        return 3
    return 2 if training_rows < _TWO_PASSES_BELOW else 1


def _keys(ids: np.ndarray, names: pd.Series | None, groups: np.ndarray | None) -> np.ndarray:
    """A row is drawn by its group's name, by the first id among its copies, or by its own."""
    if names is not None:
        names = names.astype(object)
        return np.where(names.isna(), ids, names.map(as_text).to_numpy(object))
    if groups is not None:
        return pd.Series(ids, dtype="str").groupby(groups).transform("min").to_numpy(object)
    return ids


def _folds_by_key(train: np.ndarray, keys: np.ndarray, count: int, passes: int, seed: int) -> Folds:
    """A pass that would leave a fold empty is drawn again, and then with fewer folds."""
    rows: list[Fold] = []
    for attempt in range(_FOLD_DRAWS):
        fold_of_row = (draws(keys[train], seed, f"fold {attempt}") * count).astype(int)
        if len(np.unique(fold_of_row)) < count:
            continue
        for fold in range(count):
            held = fold_of_row == fold
            rows.append((train[~held], subsample(train[held], _MAX_HELD_ROWS)))
        if len(rows) == passes * count:
            break
    if not rows and count > 2:
        return _folds_by_key(train, keys, count - 1, passes, seed)
    return _checked(Folds(rows, count), "rows or groups")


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
    lone = stratify & (counts[labels] == 1)  # a class of one row stays in training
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
    """Of several draws of groups, take the one that comes nearest to the share in every class."""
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


def _unused_in_words(
    rows: np.ndarray, train: np.ndarray, test: np.ndarray, times: np.ndarray, plan: SplitPlan
) -> str:
    unused = np.setdiff1d(rows, np.concatenate([train, test]), assume_unique=True)
    undated = np.count_nonzero(times[unused] < 0)
    causes = [f"within the gap of {span_in_words(plan.gap, plan.clock)}"] if plan.gap else []
    if plan.group is not None:
        causes.append("of the test rows' groups")
    clauses = []
    if earlier := len(unused) - undated:
        clauses.append(f"; {earlier:,} earlier rows {' or '.join(causes)} are not used")
    if undated:
        clauses.append(f"; {undated:,} rows with no time are not used")
    return "".join(clauses)


def _split_by_time(
    times: np.ndarray, usable: np.ndarray | None, groups: np.ndarray | None, test_size: float
) -> Fold:
    counted = times if usable is None else times[times >= 0]
    starts = _starts(counted, np.array([1 - test_size]))
    if not len(starts):
        raise InputError("--time names a column with a single value. Name one with several.")
    earlier = usable_at(starts[0], np.arange(len(times)), times, usable)
    train, test = _without_shared_groups(earlier, np.flatnonzero(times >= starts[0]), groups)
    if len(earlier) and not len(train):
        raise InputError(
            "Every group has rows in the test period, so --group with --time leaves nothing to "
            "train on. Give --time alone to score on these groups' future, or --group alone to "
            "score on new groups."
        )
    return train, test


def _starts(times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Find the times before which lie most nearly these shares of the rows."""
    distinct, counts = np.unique(times, return_counts=True)
    before = counts.cumsum()[:-1] / len(times)
    if len(before) <= len(shares):
        return distinct[1:]
    return distinct[1:][np.unique([np.abs(before - share).argmin() for share in shares])]


def _forward_folds(
    train: np.ndarray,
    times: np.ndarray,
    usable: np.ndarray | None,
    groups: np.ndarray | None,
    count: int,
) -> list[Fold]:
    """Cut the rows into `count` + 1 periods. Each but the first is scored by those before it.

    With a gap, the periods begin where it ends, so that the first fold has rows to be fitted on.
    """
    when = times[train]
    cut = when if usable is None else when[when >= usable[train].min() - 1]
    edges = [*_starts(cut, np.arange(1, count + 1) / (count + 1)), np.inf]
    folds = []
    for start, end in pairwise(edges):
        period = train[(when >= start) & (when < end)]
        earlier = usable_at(start, train, times, usable)
        fitted, held = _without_shared_groups(earlier, period, groups)
        if len(fitted):
            folds.append((fitted, subsample(held, _MAX_HELD_ROWS)))
    return folds


def _without_shared_groups(
    earlier: np.ndarray, later: np.ndarray, groups: np.ndarray | None
) -> Fold:
    if groups is None:
        return earlier, later
    return earlier[~np.isin(groups[earlier], groups[later])], later
