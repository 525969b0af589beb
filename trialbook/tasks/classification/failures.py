"""The ways in which a classifier can fail on a row."""

from collections.abc import Sequence

import numpy as np

from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.failure import Failure

_MOST_CLASSES = 5  # with more, too few rows of a class fall in a segment to show anything


def mistakes_by_class(test: ClassPredictions, classes: Sequence[str], target: str) -> list[Failure]:
    """List any mistake, and with few classes a mistake on each class."""
    wrong = test.labels != test.predicted
    confidence = test.outputs[np.arange(len(test)), test.predicted]
    ways = [Failure("is wrong on", "rows", np.ones(len(test), bool), wrong, 1 - confidence)]
    if len(classes) > _MOST_CLASSES:
        return ways
    for position, label in enumerate(classes):
        of_class = test.labels == position
        verb = "misses" if test.positive in (None, position) else "raises a false alarm on"
        rows = f"rows whose {target} is “{label}”"
        chance = test.outputs[:, position] * (test.predicted != position)
        ways.append(Failure(verb, rows, of_class, of_class & wrong, chance))
    return ways
