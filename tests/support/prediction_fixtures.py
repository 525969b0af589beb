import numpy as np
import pytest
from scipy.special import softmax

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
