"""Rows as they arrive at prediction time, each beside plain rows that must get the same answers."""

import numpy as np
import pandas as pd

from tests.support.orders import orders

ROWS = orders(30, seed=1)
WHOLE = ROWS.assign(price=np.arange(30.0) * 3)
ELSEWHERE = ROWS.assign(city="nowhere")

CASES = {
    "as trained": (ROWS, ROWS),
    "no target": (ROWS.drop(columns="outcome"), ROWS),
    "an empty target": (ROWS.assign(outcome=None), ROWS),
    "another order": (ROWS[ROWS.columns[::-1]], ROWS),
    "extra columns": (ROWS.assign(note="x", id=range(30)), ROWS),
    "one row": (ROWS[:1], ROWS[:1]),
    "one row with a gap": (ROWS[3:4], ROWS[3:4]),
    "integers for floats": (WHOLE.astype({"price": int}), WHOLE),
    "floats for integers": (ROWS.astype({"items": float}), ROWS),
    "numbers as text": (ROWS.astype({"items": str, "gift": str}), ROWS),
    "codes that look like numbers": (ROWS.assign(depot=1), ROWS.assign(depot="01")),
    "pandas' own types": (
        ROWS.astype({"city": "category", "items": "Int64", "ordered": "datetime64[s]"}),
        ROWS,
    ),
    "empty columns": (
        ROWS.assign(price=None, city=np.nan, ordered=np.nan),
        ROWS.assign(price=np.nan, city=None, ordered=pd.NaT),
    ),
    "an unseen category": (ROWS.assign(city="Łódź"), ELSEWHERE),
    "a decomposed accent": (ROWS.assign(city="Mu\u0308nchen"), ROWS.assign(city="München")),
}


def assert_same_answers(found, expected, within=1e-9):
    """Classes must be equal. The last digits of a number depend on the processor."""
    if expected["prediction"].dtype.kind == "f":
        np.testing.assert_allclose(found["prediction"], expected["prediction"], rtol=within)
    else:
        assert found["prediction"].tolist() == expected["prediction"].tolist()
    probabilities = expected.filter(like="probability_")
    np.testing.assert_allclose(
        found[probabilities.columns].astype(float), probabilities, atol=within
    )
