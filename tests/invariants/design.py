"""The cases that the invariants are tried on: every family, both tasks, every pair of options.

A family joins by being in the registry, and an option by the `example` in its declaration. The
examples name the columns of `table_for`. Pairs that trialbook refuses are found by asking it.
"""

import os
import random
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.families.registry import BLEND, default_families, get_family
from trialbook.fitting.dataset import Dataset, prepare_dataset
from trialbook.settings import Settings, options_for

# Each seed gives other rows, and another way to share out the pairs. CI runs the first.
SEEDS = range(int(os.environ.get("INVARIANT_SEEDS", "1")))
TASKS = ("classification", "regression")
TARGET = "outcome"
KEYS = ("id", "weight", "group", "time")  # columns that only an option brings into play

_ROWS = 160
_OF_TASK = {"regression": {"metric": "mae"}}  # where the declared example suits classes alone
_EXTRA_SHARE = 0.3  # of the options that a case need not have, which it gets all the same


@dataclass(frozen=True, eq=False)
class Case:
    task: str
    family: str  # or BLEND, for a comparison
    options: dict[str, Any]
    seed: int


def table_for(task: str, seed: int) -> pd.DataFrame:
    """Make rows with every kind of column, gaps, and text that a careless reader would change."""
    draw = np.random.default_rng(seed)
    size = draw.normal(50, 10, _ROWS).round(1)
    rate = draw.uniform(0, 0.4, _ROWS).round(3)
    grade = draw.choice(["1.1", "1.10", "bêta", "None"], _ROWS)
    signal = (size - 50) / 8 + 4 * rate + (grade == "1.10") + draw.normal(0, 0.7, _ROWS)
    outcomes = {
        "classification": np.where(signal > 1.7, "fraud", "ok"),
        "regression": (40 * np.exp(signal / 2.5)).round(2),
    }
    day = np.datetime64("2021-01-01")  # shops come and go, so that --group and --time can combine
    columns = {
        "id": [f"R{number:04}" for number in draw.permutation(_ROWS)],
        "weight": draw.choice([0.5, 1, 3], _ROWS),
        "group": [
            f"shop {number}" for number in (np.arange(_ROWS) + draw.integers(0, 8, _ROWS)) // 5
        ],
        "time": day + np.sort(draw.integers(0, 700, _ROWS)).astype("m8[D]"),
        "size": size,
        "rate": np.where(draw.random(_ROWS) < 0.1, np.nan, rate),
        "grade": grade,
        "opened": day - draw.integers(0, 900, _ROWS).astype("m8[D]"),
        TARGET: outcomes[task],
    }
    return pd.DataFrame(columns)


def examples(task: str) -> dict[str, Any]:
    declared = {name: option.example for name, option in options_for("train").items()}
    given = {name: example for name, example in declared.items() if example is not None}
    return given | _OF_TASK.get(task, {})


def families_of(task: str) -> list[str]:
    return [*default_families(task), BLEND]


@cache
def possible_pairs(task: str) -> frozenset[frozenset[str]]:
    """Give the pairs of options that trialbook takes together."""
    alone = [name for name in examples(task) if _dataset(task, frozenset([name]))]
    pairs = map(frozenset, combinations(alone, 2))
    return frozenset(pair for pair in pairs if _dataset(task, pair))


@cache
def cases_of(task: str, seed: int) -> dict[str, Case]:
    """Give each family the options that cover the most pairs which no family has yet."""
    shuffle = random.Random(f"{task} {seed}")
    pairs = possible_pairs(task)
    uncovered = set(pairs)
    names = sorted(set().union(*pairs))
    families = shuffle.sample(families_of(task), len(families_of(task)))
    cases = {}
    for place, family in enumerate(families):
        offered = [name for name in shuffle.sample(names, len(names)) if _takes(task, family, name)]
        # Half of the options are held back at first, so that each is also seen to be absent.
        if place < 2:
            offered = offered[::2]
        chosen = _choose(offered, pairs, uncovered, shuffle)
        uncovered -= set(map(frozenset, combinations(chosen, 2)))
        options = {name: examples(task)[name] for name in sorted(chosen)}
        cases[family] = Case(task, family, options, seed)
    return cases


def _choose(
    offered: list[str],
    pairs: frozenset[frozenset[str]],
    uncovered: set[frozenset[str]],
    shuffle: random.Random,
) -> list[str]:
    """Start from an uncovered pair, and add the options that complete the most others."""

    def with_chosen(name: str) -> set[frozenset[str]]:
        return {frozenset([name, other]) for other in chosen}

    open_pairs = [pair for pair in combinations(offered, 2) if frozenset(pair) in uncovered]
    chosen = list(open_pairs[0]) if open_pairs else []
    left = [name for name in offered if name not in chosen]
    while left:
        name = max(left, key=lambda name: len(with_chosen(name) & uncovered))
        left.remove(name)
        is_wanted = with_chosen(name) & uncovered or shuffle.random() < _EXTRA_SHARE
        if is_wanted and with_chosen(name) <= pairs:
            chosen.append(name)
    return chosen


def _takes(task: str, family: str, option: str) -> bool:
    if family == BLEND:  # a comparison leaves out the families that cannot serve
        return True
    learner = get_family(family, task)
    context = _dataset(task, frozenset([option])).job_context(with_folds=False)
    try:
        context.check(learner, learner.complete({}))
    except InputError:
        return False
    return True


@cache
def _dataset(task: str, names: frozenset[str]) -> Dataset | None:
    options = {name: examples(task)[name] for name in names}
    rows = table_for(task, 0).drop(columns=unused_keys(options))
    try:
        return prepare_dataset(rows, Settings.of({"split": "random"} | options))
    except InputError:
        return None


def unused_keys(options: dict[str, Any]) -> list[str]:
    return [key for key in KEYS if key not in options.values()]
