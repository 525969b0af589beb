import optuna
import pytest

from trialbook.errors import InputError
from trialbook.families.family import Shape
from trialbook.families.registry import get_family
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Space

SHAPE = Shape(rows=1000, columns=5, classes=2)


def test_a_typed_range_is_searched_and_leaves_the_others_as_they_are():
    own, typed = (
        Space.of_family(get_family("xgboost"), SHAPE, given).ranges
        for given in ({}, {"max_depth": "2:8", "gamma": "0:1.5"})
    )
    assert (typed.pop("max_depth").high, typed.pop("gamma").high) == (8, 1.5)
    assert typed == {name: each for name, each in own.items() if name != "max_depth"}


@pytest.mark.parametrize(("text", "remedy"), [("8:2", "8:2"), ("-3:2", "not allowed")])
def test_a_bad_range_is_refused(text, remedy):
    with pytest.raises(InputError, match=remedy):
        Space.of_family(get_family("xgboost"), SHAPE, {"max_depth": text})


@pytest.mark.parametrize("value", [0.3, 0.7, 0.9])
def test_a_given_value_on_a_step_is_taken(value):
    asked = optuna.create_study(sampler=TrialSampler(0, 0, {"x": value}, {})).ask()
    assert asked.suggest_float("x", 0.1, 1.0, step=0.1) == value
