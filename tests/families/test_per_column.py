"""A parameter with a value for each column reaches that column, wherever preparation puts it."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.support.fitting import complete, context_of, trained
from trialbook.errors import InputError
from trialbook.families.registry import get_family


@pytest.fixture(scope="module")
def rows():
    """The category comes first in the table, and last in the matrix."""
    random = np.random.default_rng(0)
    up, down = random.normal(size=(2, 600))
    frame = pd.DataFrame({"town": random.choice([*"abc"], 600), "up": up, "down": down})
    return frame.assign(label=up - down + random.normal(0, 0.5, 600) > 0)


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("given", ["(0,1,-1)", [0, 1, -1], {"down": -1, "up": 1}, "up:1,down:-1"])
def test_monotone_constraints_hold_for_the_users_columns(rows, family, given):
    evaluated = trained(rows, family, {"monotone_constraints": given, "rounds": 30})
    assert evaluated.metrics["test_accuracy"] > 0.85
    line = rows[:1].iloc[[0] * 50]
    for name, sign in (("up", 1), ("down", -1)):
        chances = evaluated.model.predict_proba(line.assign(**{name: np.linspace(-3, 3, 50)}))
        assert (sign * np.diff(chances[:, 1]) >= 0).all()


def test_interaction_constraints_keep_columns_apart(rows):
    params = {"interaction_constraints": '[["town", "up"], ["down"]]', "rounds": 10}
    (member,) = trained(rows, "xgboost", params).model.members
    down = f"f{member.preparation.names.index('down')}"
    used = [set(re.findall(r"f\d(?=[<:])", tree)) for tree in member.native.get_dump()]
    assert {down} in used
    assert all(each == {down} or down not in each for each in used)


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ("(1,0,0)", "'town', which is a category"),
        ("upp:1", "Did you mean 'up'"),
        ("up:2", "Give 1"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(rows, given, remedy):
    params = complete("xgboost", {"monotone_constraints": given})
    with pytest.raises(InputError, match=remedy):
        context_of(rows).check(get_family("xgboost"), params)
