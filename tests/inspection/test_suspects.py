import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.fitting import trained
from trialbook.inspection.suspects import held_predictions, suspect_rows

ROWS = 600
SPOILED = np.arange(5, ROWS, 50)


def ranked(frame, family):
    evaluated = trained(frame, family)
    return suspect_rows(evaluated, held_predictions(evaluated)), evaluated


def test_swapped_classes_come_first_from_both_sides_of_the_split():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, ROWS)
    frame = pd.DataFrame({"x": random.normal(labels, 0.15)})
    labels[SPOILED] = (labels[SPOILED] + 1) % 3
    found, evaluated = ranked(frame.assign(label=labels), "logistic")
    assert set(found.index[: len(SPOILED)]) == set(SPOILED)
    assert 0 < np.isin(SPOILED, evaluated.split.test).sum() < len(SPOILED)
    assert sorted(found.index) == list(range(ROWS))


@pytest.mark.parametrize("offset", [0, 1000])
def test_an_error_among_quiet_rows_outranks_larger_ones_among_noisy_rows(offset):
    random = np.random.default_rng(0)
    noisy = np.arange(ROWS) % 2 == 0
    x = random.normal(size=ROWS)
    amounts = offset + 3 * x + random.normal(0, np.where(noisy, 8, 0.3))
    amounts[SPOILED] += 8
    found, _ = ranked(pd.DataFrame({"x": x, "noisy": noisy, "amount": amounts}), "linear")
    assert len(set(found.index[: len(SPOILED)]) & set(SPOILED)) >= 11
    errors = (found["true"] - found["prediction"]).abs()
    assert not set(errors.nlargest(len(SPOILED)).index) & set(SPOILED)


def test_the_result_and_the_file_name_the_rows_as_the_users_file_does(store, tmp_path):
    random = np.random.default_rng(0)
    area = random.uniform(20, 200, ROWS)
    price = area * random.normal(1000, 50, ROWS)
    price[SPOILED] *= 10
    names = [f"house {number}" for number in range(ROWS)]
    pd.DataFrame({"name": names, "area": area, "price": price}).to_csv("houses.csv", index=False)
    result = trialbook.train("linear", "houses.csv", id="name")
    found = result.suspect_rows
    assert list(found) == ["row", "id", "true", "prediction", "doubt"]
    first = found.head(len(SPOILED)).sort_values("row")
    assert list(first["row"]) == list(SPOILED + 2)
    assert list(first["id"]) == [names[at] for at in SPOILED]
    stored = pd.read_csv(store.download_artifacts(result.run_id, "suspect_rows.csv", tmp_path))
    assert list(stored["row"]) == list(found["row"])
