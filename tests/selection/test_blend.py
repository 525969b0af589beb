import numpy as np
import pytest

from trialbook.selection.blend import MOST_MEMBERS, blend
from trialbook.tasks.classification.probabilities import row_losses
from trialbook.tasks.classification.task import Classification
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.regression.task import Regression


def loss(held):
    return row_losses(*held.pooled()[:2]).mean()


def test_the_weights_of_a_true_mixture_are_found(guessed, folded):
    (one, first), (other, second) = (guessed(5000, 3, seed, spread=3) for seed in (0, 1))
    labels = np.where(np.random.default_rng(2).random(5000) < 0.7, one, other)
    members = [folded(labels, p) for p in (first, second, guessed(5000, 3, 3, spread=3)[1])]
    weights, held = blend(members, Classification())
    assert weights.tolist() == [pytest.approx(0.7, abs=0.04), pytest.approx(0.3, abs=0.04), 0]
    assert weights.sum() == pytest.approx(1)
    assert loss(held) < min(map(loss, members))
    assert held.pooled()[1].sum(axis=1) == pytest.approx(1)


def test_no_fold_is_scored_by_weights_that_saw_its_labels(guessed, folded):
    labels, first = guessed(200)
    second = guessed(200, seed=1)[1]
    flipped = np.concatenate([1 - labels[:40], labels[40:]])
    before, after = (
        blend([folded(y, first), folded(y, second)], Classification())[1] for y in (labels, flipped)
    )
    assert (before.outputs[0] == after.outputs[0]).all()
    assert (before.outputs[1] != after.outputs[1]).any()


def test_a_blend_has_few_members(guessed, folded):
    labels, p = guessed(500)
    noisy = [(p + guessed(500, seed=seed)[1] / 4) / 1.25 for seed in range(1, 15)]
    weights, _ = blend([folded(labels, each) for each in noisy], Classification())
    assert 1 < np.count_nonzero(weights) <= MOST_MEMBERS


def test_no_fold_chooses_the_members_that_score_it(guessed, folded):
    labels, asked = guessed(200)[0], []
    members = [folded(labels, guessed(200, seed=seed)[1]) for seed in range(5)]

    def eligible(folds):
        asked.append(list(folds))
        return [min({*range(5)} - {*folds}, default=0)]

    held = blend(members, Classification(), eligible)[1]
    for fold in range(5):
        assert fold not in asked[fold]
        np.testing.assert_allclose(held.outputs[fold], members[fold].outputs[fold])


def of_numbers(labels, predicted):
    return OutOfFold(np.split(labels, 5), np.split(predicted[:, None], 5), 5)


def test_two_odd_rows_do_not_decide_the_weights_for_a_number():
    random = np.random.default_rng(0)
    labels = random.normal(size=2000)
    good = labels + random.normal(0, 0.1, 2000)
    good[[5, 900]] += 30
    poor = labels + random.normal(0, 0.3, 2000)
    weights, _ = blend([of_numbers(labels, good), of_numbers(labels, poor)], Regression())
    assert weights[0] == pytest.approx(0.9, abs=0.03)  # by the other rows' variances


def test_rare_large_labels_still_count_so_that_the_blend_is_not_too_low():
    random = np.random.default_rng(0)
    risk = random.uniform(0.005, 0.02, 50_000)
    claims = 1000.0 * (random.random(50_000) < risk)
    members = [of_numbers(claims, 1000 * risk), of_numbers(claims, 100 * risk)]
    weights, _ = blend(members, Regression())
    assert weights[0] > 0.8
