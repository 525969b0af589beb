import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.app import serving_app

MARKUP = "<img src=x onerror=alert(1)>"


def loans(rows=300, seed=0):
    """A region and a column have names that a careless page would run."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "loan": [f"L{seed}-{number}" for number in range(rows)],
            "debt": random.uniform(0, 2000, rows).round(2),
            "region": random.choice(["Köln", "south", MARKUP], rows),
            "<b>years</b>": random.integers(0, 30, rows),
        }
    )
    risk = table["debt"] / 300 - 4 + (table["region"] == MARKUP) - table["<b>years</b>"] / 20
    return table.assign(outcome=np.where(risk > random.logistic(0, 0.5, rows), "=bad", "good"))


@pytest.fixture(scope="module")
def model(module_store):
    return trialbook.train("logistic", loans(), register="loans@live", plots=False)


@pytest.fixture(scope="module")
def url(model):
    with serving_app("models:/loans@live", upload_limit=2) as url:
        yield url
