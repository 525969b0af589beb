"""Columns that were measured after the treatment. New rows lack them, and they hide its effect.

Such a column differs between the arms, but so does one that decided who was treated, and that must
stay. So a difference alone is never enough: there must be a second sign.
"""

import numpy as np
import pandas as pd

from trialbook.data.evidence.names import words_in
from trialbook.data.split import Split
from trialbook.data.table import Column, Table
from trialbook.io.cells import as_text, is_gap
from trialbook.problems.table.second_label import is_unusual
from trialbook.problems.uplift.assignment import LEVEL, imbalances
from trialbook.problems.uplift.cross_fitting import CrossFit
from trialbook.tasks.classification.positive import says_no

_AFTER = {"after", "post", "next", "later", "followup", "visit", "visited", "click", "clicked"}
_AFTER |= {"opened", "redeemed", "responded", "response", "converted", "conversion"}
_BEFORE = {"before", "pre", "prior", "previous", "prev", "past", "last", "ever", "first", "history"}
_BEFORE |= {"historic", "historical", "lifetime", "since", "rate", "account"}
_TRAITS = {"has", "is", "owns", "eligible", "member", "registered"}
_OF_TREATMENTS = {"discount", "coupon", "voucher", "offer", "treatment", "treated", "dose"}
_EXPECTED_ROWS = 7  # chance leaves a cell with so many empty less than once in a thousand times
_SLIPS = 0.02  # of the rows that a cell would have by chance
_EVIDENCE = 3  # standard errors


def measured_afterwards(table: Table, split: Split) -> dict[str, str]:
    """Give the reason for each such column."""
    rows = split.train
    p_values = imbalances(table, split)
    outcomes = table.labels["outcome"][rows]
    unusual_outcome = is_unusual(pd.Series(outcomes))
    filled = {name: is_unusual(table.frame[name].take(rows)) for name in p_values}
    empty_cells = {name: _empty_cells(filled[name], unusual_outcome) for name in p_values}
    findings = {}
    for name, p_value in p_values.items():
        differs = p_value < LEVEL
        if empty_cells[name] == 2 or _follows_success(filled[name], outcomes):
            findings[name] = f"it gives {table.target!r} away"
        elif _is_named_so(name) and (differs or empty_cells[name]):
            findings[name] = "by its name and its values, it was measured after the treatment"
        elif differs and _only_the_treated_have(table, name, rows):
            findings[name] = "only treated rows have it, so it was measured after the treatment"

    differing = [name for name in p_values if p_values[name] < LEVEL and name not in findings]
    balanced = [column for column in table.features if p_values[column.name] >= LEVEL]
    clear = [name for name in differing if p_values[name] * len(p_values) < LEVEL]
    steps = [name for name in differing if empty_cells[name] and not _is_named_as_a_trait(name)]
    if set(clear) <= set(steps):  # without those, the trial looks random
        why = f"the treatment moves it, and it is a step towards {table.target!r}"
        findings |= dict.fromkeys(steps, why)
    elif len(clear) <= len(balanced):
        for name in clear:
            if _differs_without_its_causes(table, split, name, balanced):
                findings[name] = "the treatment moves it, while all that it goes with is balanced"
    return findings


def _is_named_so(name: str) -> bool:
    words = set(words_in(name))
    return bool(words & _AFTER) and not words & _BEFORE


def _is_named_as_a_trait(name: str) -> bool:
    return bool((_BEFORE | _TRAITS).intersection(words_in(name)))


def _follows_success(is_filled: np.ndarray, outcomes: np.ndarray) -> bool:
    """Tell whether only rows with a success have it, as only those who came can spend."""
    expected_failures = is_filled.sum() * np.mean(outcomes == 0)
    return expected_failures >= 2 * _EXPECTED_ROWS and bool(outcomes[is_filled].all())


def _empty_cells(first: np.ndarray, second: np.ndarray) -> int:
    """Count the combinations of two marks that hardly occur, as a purchase without a visit."""
    counts = np.bincount(2 * first + second, minlength=4).reshape(2, 2)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)
    is_empty = counts <= _SLIPS * expected
    return int(is_empty.sum()) if (expected[is_empty] >= _EXPECTED_ROWS).any() else 0


def _only_the_treated_have(table: Table, name: str, rows: np.ndarray) -> bool:
    """Unless its name tells, a no in just the control's rows may have decided who was treated."""
    cells = table.frame[name].take(rows)
    is_treated = table.labels["arm"][rows] > 0
    (first, *others) = cells[~is_treated].unique()
    if others:
        return False
    text = as_text(first)
    if is_gap(text) or _OF_TREATMENTS.intersection(words_in(name)):
        return True
    return says_no(text) and bool((cells[is_treated] == first).any())


def _differs_without_its_causes(
    table: Table, split: Split, name: str, balanced: list[Column]
) -> bool:
    """Had the column decided who was treated, the arms would differ in whatever goes with it too.

    Their difference in its prediction from the balanced columns would then be R² times its own.
    """
    values = table.as_numbers(name, np.arange(len(table)))
    is_nominal = table.frame[name].dtype.kind != "f" and np.nanmax(values) > 1
    if is_nominal or np.isnan(values).any():
        return False
    rows = split.train
    predicted = CrossFit(table, rows, split.dependent, balanced).answers(values)[rows, 0]
    values = values[rows]
    is_treated = table.labels["arm"][rows] > 0

    def difference(numbers: np.ndarray) -> float:
        return numbers[is_treated].mean() - numbers[~is_treated].mean()

    if_cause = np.cov(values, predicted)[0, 1] / values.var() * difference(values)
    error = predicted.std() * np.sqrt(1 / is_treated.sum() + 1 / (~is_treated).sum())
    seen = difference(predicted)
    return abs(if_cause) - abs(seen) > _EVIDENCE * error and abs(seen) < _EVIDENCE * error
