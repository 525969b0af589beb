import numpy as np
import pandas as pd
import pytest

from trialbook.data.selection import choose_features
from trialbook.errors import InputError
from trialbook.tasks.registry import load_table

ROWS = 200


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "n": np.arange(ROWS) + 1,
            "shuffled": rng.permutation(ROWS),
            "CustomerID": rng.choice(10**6, ROWS, replace=False),
            "code": [f"c-{at}" for at in range(ROWS)],
            "remark": [f"seen on visit {at % 150}" for at in range(ROWS)],
            "same": 1.0,
            "nothing": None,
            "area": np.sort(rng.choice(10**6, ROWS, replace=False)),
            "paid": rng.choice(10**6, ROWS, replace=False),
            "shop_id": rng.integers(0, 9, ROWS),
            "ticked": rng.choice(["x", ""], ROWS),
            "y": ["a", "b"] * (ROWS // 2),
        }
    )


def reasons(table):
    return {c.name: c.left_out.split(":")[0] for c in table.columns if c.left_out}


@pytest.mark.parametrize("share", [1, 0.7])
def test_what_is_left_out(share, frame):
    rows = np.random.default_rng(1).permutation(ROWS)[: int(ROWS * share)]
    table = choose_features(load_table(frame), rows)
    assert reasons(table) == {
        **dict.fromkeys(["n", "shuffled", "CustomerID", "code"], "identifier"),
        "remark": "free text",
        "same": "constant",
        "nothing": "empty",
    }
    assert [(w.code, w.column) for w in table.warnings] == [
        ("column_left_out", name) for name in reasons(table)
    ]


def test_only_the_given_rows_count(frame):
    frame.loc[150:, "same"] = 2.0
    frame.loc[150:, "code"] = "other"
    table = load_table(frame)
    chosen = choose_features(table, np.arange(150), {"shop_id": "the group"})
    assert "same" not in reasons(table)
    assert (
        reasons(chosen).items()
        >= {"same": "constant", "code": "identifier", "shop_id": "the group"}.items()
    )
    assert chosen.frame is table.frame
    assert choose_features(chosen, np.arange(ROWS)).columns == table.columns


def test_flags_outlast_a_fresh_choice(frame):
    table = load_table(frame, features=["n", " REMARK", "paid"], drop="paid")
    table = choose_features(table, np.arange(100))
    assert [(c.name, c.kind) for c in table.features] == [("n", "number"), ("remark", "category")]
    assert table.warnings == ()


def test_many_categories_in_many_rows_are_categories():
    towns = [f"town {at}" for at in np.random.default_rng(0).integers(0, 10_000, 100_000)]
    table = load_table(pd.DataFrame({"town": towns, "y": [0, 1] * 50_000}))
    assert [column.kind for column in table.features] == ["category"]


def test_no_feature_left(frame):
    with pytest.raises(InputError, match=r"'n': identifier.*--features"):
        load_table(frame[["n", "same", "y"]])


def test_ticks_of_a_number_and_counts_of_time_are_features(frame):
    at = np.arange(ROWS)
    columns = {
        "fee": np.where(at % 3, np.nan, 25),
        "stray": np.where(at == 5, np.nan, 1),
        "Jahr": 1820 + at,
        "day": at + 1,
        "order_id": 1820 + at,
    }
    left_out = reasons(load_table(frame[["y"]].assign(**columns), target="y"))
    assert left_out == {"stray": "constant", "order_id": "identifier"}
