"""A number that is one value or blank has two states, and every family can tell them apart."""

import numpy as np
import pandas as pd
import pytest

from tests.support.fitting import REGRESSORS, trained
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.precedent import Precedent
from trialbook.settings import Settings


def members(value):
    random = np.random.default_rng(0)
    is_member = random.random(150) < 0.3
    table = pd.DataFrame({"a": random.normal(size=150), "fee": np.where(is_member, value, np.nan)})
    return table.assign(y=table["a"] + 30 * is_member)


@pytest.mark.parametrize(
    ("family", "value"), [*((family, 25) for family in REGRESSORS), ("linear", 0), ("lightgbm", 0)]
)
def test_a_blank_differs_from_the_value(family, value):
    model = trained(members(value), family, split="random").model
    rows = pd.DataFrame({"a": 0.0, "fee": [value, np.nan, float(value == 0)]})
    assert model.predict(rows).tolist() == pytest.approx([30, 0, 0], abs=3)


def test_a_stored_run_that_left_it_out_still_does():
    dataset = prepare_dataset(members(25), Settings(), Precedent(features=("a",)))
    assert [column.name for column in dataset.table.features] == ["a"]
