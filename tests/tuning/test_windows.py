import optuna
import pytest

from tests.support.fitting import complete, context_of, mixed_table, trial
from trialbook.families.family import Shape
from trialbook.families.parameters import AUTO
from trialbook.families.registry import get_family
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Space

SHAPE = Shape(rows=1000, columns=5, classes=2, categories=0)
BEST = {"eta": 0.3, "rounds": 15}


def space_of(fixed=None, vary=()):
    return Space.of_family(get_family("xgboost"), SHAPE, fixed or {}, vary)


def test_a_table_that_needs_few_rounds_is_given_a_lower_eta():
    def window(rounds):
        return space_of().windows(5, {"eta": 0.3, "rounds": rounds})["eta"]

    lows, highs = zip(*map(window, (2, 15, 30, 900)), strict=True)
    assert list(lows) == sorted(set(lows))
    whole = space_of().ranges["eta"]
    assert whole.low <= min(lows) < max(highs) <= whole.high


def test_trials_in_the_window_take_some_dozens_of_rounds():
    context = context_of(mixed_table(1500))

    def rounds_at(eta):
        params = complete("xgboost", {"eta": eta, "max_depth": 3}) | {"rounds": AUTO}
        return trial(context, "xgboost", params)[0].params["rounds"]

    best = {"eta": 0.5, "rounds": rounds_at(0.5)}
    assert best["rounds"] < 20
    for eta in space_of().windows(5, best)["eta"]:
        assert 20 <= rounds_at(eta) <= 200


@pytest.mark.parametrize(
    ("space", "number"),
    [
        (space_of(), 30),
        (space_of(vary=["eta"]), 5),
        (space_of({"eta": 0.1}), 5),
        (space_of({"rounds": 50}), 5),
        (space_of({"booster": "dart"}), 5),
        (space_of({"rate_drop": 0.1}), 5),
    ],
    ids=["late", "varied by name", "fixed", "fixed rounds", "sampled rounds", "dropped trees"],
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
