import optuna
import pytest

from trialbook.families.family import Shape
from trialbook.families.registry import get_family
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Space

SHAPE = Shape(rows=1000, columns=5, classes=2, categories=0)
BEST = {"eta": 0.3, "rounds": 15}


def space_of(fixed=None, vary=()):
    return Space.of_family(get_family("xgboost"), SHAPE, fixed or {}, vary)


@pytest.mark.parametrize(
    ("best", "low"),
    [(None, 0.2), (BEST, 0.05), ({"eta": 0.1, "rounds": 3}, 0.03), (BEST | {"rounds": 900}, 0.2)],
)
def test_eta_is_kept_where_the_best_trial_would_need_some_dozens_of_rounds(best, low):
    assert space_of().windows(5, best) == {"eta": pytest.approx((low, 2.5 * low))}


@pytest.mark.parametrize(
    ("space", "number"),
    [
        (space_of(), 30),
        (space_of(vary=["eta"]), 5),
        (space_of({"eta": 0.1}), 5),
        (space_of({"rounds": 50}), 5),
        (space_of({"booster": "dart"}), 5),
    ],
    ids=["late", "varied by name", "fixed", "fixed rounds", "sampled rounds"],
)
def test_no_window(space, number):
    assert space.windows(number, BEST) == {}


def test_given_random_and_learned_trials_keep_to_the_window_and_record_the_whole_range():
    space, study = space_of(), optuna.create_study()
    for number in range(14):
        window = (0.05, 0.1) if number % 2 else (0.2, 0.3)
        given = space.first_trials[number] if number < 2 else {}
        study.sampler = TrialSampler(0, number, given, {"eta": window})
        trial = study.ask()
        eta = space.params(trial)["eta"]
        study.tell(trial, -eta)
        assert window[0] <= eta <= window[1]
        assert (trial.distributions["eta"].low, trial.distributions["eta"].high) == (0.03, 0.7)
