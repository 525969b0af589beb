from dataclasses import replace

import optuna
import pytest

from tests.support.fitting import context_of, mixed_table
from trialbook.errors import InputError
from trialbook.families.family import Shape
from trialbook.families.registry import get_family
from trialbook.settings import Settings
from trialbook.tuning.contenders import spaces_to_compare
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


@pytest.mark.parametrize(
    ("columns", "named", "is_tried"),
    [(100, None, True), (101, None, False), (101, ["scorecard"], True)],
)
def test_a_scorecard_of_very_many_columns_is_tried_only_if_named(columns, named, is_tried):
    context = context_of(mixed_table())
    shape = replace(context.shape, columns=columns)
    spaces = spaces_to_compare(named, context.task, shape, Settings())
    assert ("scorecard" in [space.name for space in spaces]) == is_tried
