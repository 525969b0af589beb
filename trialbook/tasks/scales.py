"""Whether a target's numbers are amounts on a scale, or only the names of classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.kinds import count_numbers
from trialbook.io import limits
from trialbook.io.cells import is_gap
from trialbook.io.grid import Grid
from trialbook.io.notation import find_notation, read_in_notation
from trialbook.io.numerals import read_numerals

_SAMPLE = 500  # distinct values that show whether a target holds numbers
_NUMBERS_SHARE = 0.9
_SCALE_FROM = 5  # so many numbers as classes could as well be a scale
_MANY = 30  # different whole numbers
_MANY_FRACTIONS = 20
_LONG_TAIL = 200  # different numbers, most of them rare, make a count
_ROWS_A_CLASS = 20  # with fewer on average, many numbers are no classes
_CODES_FROM = 10_000  # numbers so long that recur in many rows are codes, unless they are round
_NEIGHBOURS = 3  # on either side of a number, whose rows are compared with its own
_BEYOND_CHANCE = 3.5  # standard errors


def mostly_numbers(values: list[Any]) -> bool:
    sample = [value for value in values[:: len(values) // _SAMPLE + 1] if not is_gap(value)]
    return count_numbers(sample) > _NUMBERS_SHARE * len(sample)


def _as_numbers(labels: Sequence[str]) -> np.ndarray:
    notation = find_notation(labels)
    notation.pop("percent", None)  # 10%, 20% and 30% are as whole as 10, 20 and 30
    return read_in_notation(labels, notation).under(".")


def are_amounts(labels: Sequence[str], counts: np.ndarray) -> bool:
    """Judge the distinct labels, of which most are numbers, by how many rows each has."""
    if len(labels) > min(max(3, counts.sum() / 2), limits.MAX_CLASSES):
        return True
    numbers = _as_numbers(labels)
    readable = ~np.isnan(numbers)
    numbers = numbers[readable]  # a word among prices, such as "On request", is no price
    counts = counts[readable]
    rows = counts.sum()
    if len(numbers) > _LONG_TAIL and np.median(counts) < min(_ROWS_A_CLASS, counts.max() / 3):
        return True
    if (numbers % 1).any() and len(numbers) > min(_MANY_FRACTIONS, max(3, rows / 4)):
        return True
    if _are_scattered(numbers) and rows < _ROWS_A_CLASS * len(numbers):
        return True
    return len(numbers) > _MANY and _follow_a_scale(numbers, counts)


def _are_scattered(numbers: np.ndarray) -> bool:
    """Tell whether the numbers are many, and do not simply run 1, 2, 3 as classes would."""
    numbered = numbers.min() in (0, 1) and numbers.max() <= 1.2 * len(numbers)
    return len(numbers) > _MANY and not numbered


def _follow_a_scale(numbers: np.ndarray, counts: np.ndarray) -> bool:
    """On a scale, neighbouring numbers are about equally common, and round ones more so."""
    order = np.argsort(numbers)
    numbers = numbers[order]
    counts = counts[order]
    if numbers[0] < -1:
        return True
    if np.mean((numbers >= _CODES_FROM) & (numbers % 5 != 0)) > 0.5:
        return False
    if numbers[0] == 0 and counts[0] > counts.sum() / 2 and _are_scattered(numbers):
        return True  # as for claims, where most rows have none
    if (np.diff(counts) <= 0).all():  # classes are often numbered from the commonest down
        return False
    ranks = pd.Series(counts).rank().to_numpy()
    ranks = ranks - ranks.mean()
    window = np.ones(2 * _NEIGHBOURS + 1)
    window[_NEIGHBOURS] = 0
    signs = [np.convolve(ranks, window, "same"), numbers % 5 == 0]
    least = _BEYOND_CHANCE / np.sqrt(len(numbers))
    return any(np.corrcoef(ranks, sign)[0, 1] > least for sign in signs if sign.std())


def report_numbers_as_classes(
    grid: Grid, target: str, classes: Sequence[str], counts: np.ndarray
) -> None:
    """Classes of much the same size are seldom a scale, so they get a note and no warning."""
    words = (
        f"Each of the {len(classes):,} different numbers in {target!r} is taken as a class. If "
        "they are amounts or a scale, pass --task regression."
    )
    if _are_scattered(read_numerals(classes).under(".")):
        grid.warn("target_looks_continuous", target, words)
    elif len(classes) >= _SCALE_FROM and counts.max() > 1.2 * counts.min():
        grid.warn("task_assumed", target, words)
    elif len(classes) > 2:
        grid.notes.append(words)
