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
    chance: np.ndarray  # (test rows,) that it would, by the model's own answer for the row


def failures(evaluated: EvaluatedModel) -> list[Failure]:
    """List the ways to fail: any mistake, and with few classes a mistake on each class."""
    test = evaluated.test
    table = evaluated.table
    every = np.ones(len(test), bool)
    if not table.classes:
        verb = "is below the truth on"
        failed = test.predicted < test.labels
        if not evaluated.task.quantile:
            errors = np.abs(test.predicted - test.labels)
            large = np.quantile(errors, _LARGE_ERROR)
            verb = f"is off by more than {shown(large, 3)} on"
            failed = errors > large
        return [Failure(verb, "rows", every, failed, np.full(len(test), failed.mean()))]
    wrong = test.labels != test.predicted
    confidence = test.outputs[np.arange(len(test)), test.predicted]
    ways = [Failure("is wrong on", "rows", every, wrong, 1 - confidence)]
    if len(table.classes) > _MOST_CLASSES:
        return ways
    for position, label in enumerate(table.classes):
        of_class = test.labels == position
        verb = "misses" if test.positive in (None, position) else "raises a false alarm on"
        rows = f"rows whose {table.target} is “{label}”"
        chance = test.outputs[:, position] * (test.predicted != position)
        ways.append(Failure(verb, rows, of_class, of_class & wrong, chance))
    return ways
