import numpy as np
import pandas as pd
import pytest

from benchmarks.simulations.churn import customers
from trialbook.data.conform import conform
from trialbook.fitting.dataset import prepare_dataset
from trialbook.models.fitted_rows import FittedRows
from trialbook.settings import Settings


class Known:
    """What a model of this table would know of its training rows."""

    def __init__(self, frame):
        dataset = prepare_dataset(frame, Settings.of({"split": "random"}))
        self.table = dataset.table
        self.profile = dataset.profile
        self.is_training = np.isin(np.arange(len(frame)), dataset.split.train)
        identifiers = [column for column in self.table.columns if not column.used]
        self.fitted = FittedRows.of(
            self.table, dataset.split.train, self.table.features, self.profile, identifiers
        )

    def among(self, frame):
        named = self.fitted.identifiers and self.fitted.identifiers[0].name in frame
        identifiers = conform(frame, self.fitted.identifiers)[0] if named else None
        rows = conform(frame, self.table.features)[0]
        return self.fitted.among(rows, self.table.features, self.profile, identifiers)


def coarse(rows, seed=0):
    """There are only nine combinations of the features."""
    return customers(rows, seed).drop(columns=["tenure", "price"])


def test_fitted_rows_are_found_in_any_order_and_spelling():
    table = customers(1000).assign(price=np.random.default_rng(0).normal(size=1000))
    known = Known(table)
    shuffled = table.sample(frac=1, random_state=0)
    retyped = shuffled.assign(
        price=shuffled["price"].map("{:.15g}".format), region=shuffled["region"].str.upper()
    )
    assert (
        known.among(retyped.drop(columns="customer")) == known.is_training[shuffled.index]
    ).all()
    assert not known.among(table.assign(tenure=table["tenure"] + 1)).any()
    assert not known.among(customers(50_000, 1)).any()


@pytest.mark.parametrize("columns", [[], ["customer"]], ids=["with ids", "without"])
def test_in_a_coarse_table_new_rows_that_coincide_are_kept(columns):
    table = coarse(1000).drop(columns=columns)
    later = coarse(500, 1).drop(columns=columns)
    known = Known(table)
    assert not known.among(later).any()
    grown = known.among(pd.concat([table, later]))
    assert (grown == np.append(known.is_training, np.zeros(500, bool))).all()


def test_identifiers_find_the_rows_of_a_coarse_table_that_is_shuffled():
    known = Known(coarse(1000))
    shuffled = coarse(1000).sample(frac=1, random_state=0)
    assert (known.among(shuffled) == known.is_training[shuffled.index]).all()


def test_too_many_matches_for_chance_are_fitted_rows():
    def rounded(rows, seed):
        return customers(rows, seed).drop(columns="customer").round({"price": -1})

    known = Known(rounded(1000, 0))
    assert not known.among(rounded(1000, 1)).any()
    shuffled = rounded(1000, 0).sample(frac=1, random_state=0)
    assert known.among(shuffled)[known.is_training[shuffled.index]].all()


def test_the_digests_are_bounded_and_differ_from_model_to_model(monkeypatch):
    assert Known(customers(300)).fitted.key != Known(customers(301)).fitted.key
    monkeypatch.setattr("trialbook.models.fitted_rows._MOST_BITS", 2**15)
    monkeypatch.setattr("trialbook.models.fitted_rows._MOST_WITH_CONTEXT", 2**11)
    known = Known(customers(10_000))
    assert known.fitted.bits.nbytes == 2**12
    assert known.among(customers(10_000))[known.is_training].all()
    assert not known.among(customers(5000, 1)).any()
