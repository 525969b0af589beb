"""The ways in which a model can fail on a row, for the search of weak segments."""

from dataclasses import dataclass

import numpy as np

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.rounding import shown

_MOST_CLASSES = 5  # with more, too few rows of a class fall in a segment to show anything
_LARGE_ERROR = 0.8  # the quantile of the errors' sizes above which a row has failed


@dataclass(frozen=True, eq=False)
class Failure:
    """It reads as "it <verb> 3 of 10 <rows>"."""

    verb: str
    rows: str
    could: np.ndarray  # (test rows,) whether a row could fail so
    did: np.ndarray  # (test rows,) whether it did


def failures(evaluated: EvaluatedModel) -> list[Failure]:
    """List the ways to fail: any mistake, and with few classes a mistake on each class."""
    test = evaluated.test
    table = evaluated.table
    every = np.ones(len(test), bool)
    if evaluated.task.quantile:
        return [Failure("is below the truth on", "rows", every, test.predicted < test.labels)]
    if not table.classes:
        errors = np.abs(test.predicted - test.labels)
        large = np.quantile(errors, _LARGE_ERROR)
        return [Failure(f"is off by more than {shown(large, 3)} on", "rows", every, errors > large)]
    wrong = test.labels != test.predicted
    found = [Failure("is wrong on", "rows", every, wrong)]
    if len(table.classes) > _MOST_CLASSES:
        return found
    for position, label in enumerate(table.classes):
        own = test.labels == position
        verb = "misses" if test.positive in (None, position) else "raises a false alarm on"
        found.append(Failure(verb, f"rows whose {table.target} is “{label}”", own, own & wrong))
    return found
