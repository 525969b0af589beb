import numpy as np
import pytest
from scipy.special import softmax

from trialbook.tasks.classification.task import Classification
from trialbook.tasks.out_of_fold import OutOfFold


@pytest.fixture
def guessed():
    """Labels, and probabilities that are exactly calibrated for them."""

    def guess(rows, classes=2, seed=0, spread=1.0, shift=0.0):
        rng = np.random.default_rng(seed)
        scores = spread * rng.normal(size=(rows, classes))
        scores[:, -1] += shift
        probabilities = softmax(scores, axis=1)
        return (rng.random((rows, 1)) > probabilities.cumsum(axis=1)).sum(axis=1), probabilities

    return guess


@pytest.fixture
def folded():
    """Deals labels and probabilities into one pass of five folds."""

    def fold(labels, probabilities):
        return OutOfFold(np.array_split(labels, 5), np.array_split(probabilities, 5), 5)

    return fold


def task_for(metric, positive=None, classes=2):
    """Classification that is judged by this metric."""
    return Classification(classes=tuple(map(str, range(classes))), positive=positive, chosen=metric)


def decided(held, metric, positive):
    return task_for(metric, positive, held.outputs[0].shape[1]).choose_decision(held)
