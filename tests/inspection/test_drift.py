import json
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest

import trialbook
from tests.support.churn import customers
from tests.support.fitting import trained
from trialbook.inspection.drift import monitor_of, reliance_of


@pytest.fixture(scope="module")
def model():
    return trained(customers(3000), "logistic").model


def drift(model, rows, pieces=1):
    monitor = monitor_of(model)
    for part in np.array_split(np.arange(len(rows)), pieces):
        typed = model.read(rows.iloc[part])[0]
        monitor.add(typed, model.raw_outputs(typed))
    return [(each.code, each.column) for each in monitor.warnings(partial(reliance_of, model))]


NEW = customers(500, seed=1)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, None),
        ({"region": NEW["region"].replace("west", "W")}, ("unseen_categories", "region")),
        ({"tenure": NEW["tenure"].mask(NEW.index % 4 == 0)}, ("new_gaps", "tenure")),
        ({"tenure": NEW["tenure"] * 30}, ("out_of_range", "tenure")),
        ({"price": NEW["price"] * 1.3}, ("shifted_distribution", "price")),
        ({"price": NEW["price"] * 1.3}, ("shifted_answers", None)),
        ({"contract": "monthly"}, ("shifted_distribution", "contract")),
    ],
)
def test_each_kind_of_change_is_named_with_its_column(model, change, expected):
    found = drift(model, NEW.assign(**change))
    assert expected in found if expected else not found
    assert {column for _, column in found} <= {*change, None}
    assert drift(model, NEW.assign(**change), pieces=7) == found


def test_the_columns_that_the_model_relies_on_come_first(model):
    rows = NEW.assign(region="north", price=NEW["price"] * 1.3)[list(NEW)[::-1]]
    assert [column for _, column in drift(model, rows)] == ["price", "region", None]


def test_a_real_shift_that_is_too_small_to_matter_is_not_reported(model):
    rows = customers(100_000, seed=1)
    assert not drift(model, rows.assign(price=rows["price"] * 1.02))


def test_the_profile_holds_no_rows(model):
    larger = trained(customers(12_000), "logistic").model
    small, large = (len(json.dumps(asdict(each.profile))) for each in (model, larger))
    assert large < 1.2 * small < 5000


def test_check_compares_a_test_table_with_the_training_rows():
    found = trialbook.check(customers(), test_data=NEW.assign(price=NEW["price"] * 1.3))
    assert ("shifted_distribution", "price") in [(w.code, w.column) for w in found.warnings]
