"""Small logs, and what trialbook makes of them before any model is fitted."""

from functools import cache

import pandas as pd

import trialbook
from benchmarks.simulations.shop import shop

LAPSE = {"entity": "customer", "time": "date", "horizon": "60d", "outcome": "count(*) = 0"}


@cache
def _shop(customers):
    return shop(0, customers, days=500)


def tables(customers=300):
    """Give the orders, and a mapping of the other tables, which a test may change."""
    related = {name: table.copy() for name, table in _shop(customers).items()}
    return related.pop("orders"), related


def dataset_of(log, **options):
    return trialbook.check(log, **LAPSE | options)._dataset


def snapshots(log, **options):
    """Give the features and the `label` of each entity at each cut-off."""
    dataset = dataset_of(log, **options)
    frame = dataset.table.frame.copy().assign(label=dataset.task.own_labels(dataset.table.labels))
    return frame.set_index(list(frame.columns[:2]))


def assert_same_rows(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_categorical=False)


def codes_of(dataset):
    return [(notice.code, notice.column) for notice in dataset.warnings]
