import numpy as np
import pytest

from trialbook.evaluation.blend import blend
from trialbook.tasks.classification.probabilities import row_losses


def loss(held):
    return row_losses(*held.pooled()).mean()


def test_the_weights_of_a_true_mixture_are_found(guessed, folded):
    (one, first), (other, second) = (guessed(5000, 3, seed, spread=3) for seed in (0, 1))
    labels = np.where(np.random.default_rng(2).random(5000) < 0.7, one, other)
    members = [folded(labels, p) for p in (first, second, guessed(5000, 3, 3, spread=3)[1])]
    weights, held = blend(members)
    assert weights.tolist() == [pytest.approx(0.7, abs=0.04), pytest.approx(0.3, abs=0.04), 0]
    assert weights.sum() == pytest.approx(1)
    assert loss(held) < min(map(loss, members))
    assert held.pooled()[1].sum(axis=1) == pytest.approx(1)


def test_no_fold_is_scored_by_weights_that_saw_its_labels(guessed, folded):
    labels, first = guessed(200)
    second = guessed(200, seed=1)[1]
    flipped = np.concatenate([1 - labels[:40], labels[40:]])
    before, after = (blend([folded(y, first), folded(y, second)])[1] for y in (labels, flipped))
    assert (before.probabilities[0] == after.probabilities[0]).all()
    assert (before.probabilities[1] != after.probabilities[1]).any()
