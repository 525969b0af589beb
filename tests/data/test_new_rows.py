"""However a column arrives, its rows get the answers of the training spelling, or a warning."""

import numpy as np
import pandas as pd
import pytest

from tests.support.fitting import trained
from tests.support.new_rows import rows_for
from trialbook.errors import InputError
from trialbook.io.writing import write_table

FIRST = np.arange(120) % 2 == 0


def model_of(first, second, path=None, **options):
    rows = pd.DataFrame({"x": pd.Series([first, second] * 60), "label": FIRST})
    if path:
        rows.to_csv(path, index=False, sep=";")
    return trained(path or rows, "logistic", **options).model


def zoned(text):
    return pd.Timestamp(text, tz="America/New_York")


@pytest.mark.parametrize(
    ("trained_on", "given"),
    [
        ((True, False), (1, 0)),
        ((True, False), (1.0, 0.0)),
        ((True, False), ("TRUE", "false")),
        ((1, 0), (True, False)),
        (("male", "female"), ("MALE", " Female ")),
        (("new york", "ab"), ("New  York", "ＡＢ")),
        (("hid", "hId"), ("hid", "hId")),
        ((pd.Timedelta("1h"), pd.Timedelta("30h")), ("0 days 01:00:00", "1 days 06:00:00")),
        ((pd.Timedelta("1h"), pd.Timedelta("30h")), ("P0DT1H0M0S", "P1DT6H0M0S")),
        (
            (zoned("2024-03-01 09:00"), zoned("2024-03-01 13:00")),
            ("2024-03-01 14:00Z", "2024-03-01T13:00-05:00"),
        ),
        (
            (zoned("2024-03-01 09:00"), zoned("2024-03-01 13:00")),
            ("2024-03-01 09:00", "2024-03-01 13:00"),
        ),
    ],
)
def test_another_spelling_is_the_same_value(trained_on, given):
    model = model_of(*trained_on)
    expected = model.predict_proba(pd.DataFrame({"x": pd.Series(trained_on)}))
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame({"x": given})), expected)
    assert expected.argmax(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("trained_on", "given"),
    [
        (("5.137", "1.234.567"), (5.137, 1.234)),
        ((pd.Timedelta("1h"), pd.Timedelta("30h")), (3_600_000, 108_000_000)),
    ],
)
def test_a_spelling_that_could_mean_two_things_is_refused(trained_on, given, tmp_path):
    model = model_of(*trained_on, tmp_path / "t.csv" if isinstance(trained_on[0], str) else None)
    with pytest.raises(InputError, match=r"Column 'x', row \d: .*(two ways|too long)"):
        model.predict(pd.DataFrame({"x": given}))


def test_a_value_like_two_known_categories_is_neither():
    model = model_of("hid", "hId")
    both = model.predict_proba(pd.DataFrame({"x": ["HID", "other"]}))
    np.testing.assert_array_equal(*both)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([{"x": "a"}, {"z": "a"}], "lack 'x'"),
        ([{"x": {"a": 1}}], "Column 'x'"),
        ([{"x": ["a"]}], "Column 'x'"),
    ],
)
def test_a_malformed_record_is_refused_in_any_company(rows, reason):
    with pytest.raises(InputError, match=reason):
        model_of("a", "b").predict(rows)


def test_a_csvs_true_is_a_workbooks_boolean(tmp_path):
    rows = pd.DataFrame({"x": FIRST, "label": FIRST})
    rows.to_excel(tmp_path / "train.xlsx", index=False)
    rows.astype(str).map(str.upper).to_csv(tmp_path / "test.csv", index=False)
    evaluated = trained(tmp_path / "train.xlsx", "logistic", test_data=tmp_path / "test.csv")
    assert evaluated.metrics["test_accuracy"] == 1


@pytest.mark.parametrize("name", [0, 7, "=x", "@x"])
def test_a_columns_name_survives_our_own_csv(name, tmp_path):
    rows = pd.DataFrame({name: FIRST * 1.5, "label": FIRST})
    evaluated = trained(rows, "logistic")
    write_table(rows, tmp_path / "out.csv")
    for given in (rows, rows_for(evaluated.table, tmp_path / "out.csv")):
        assert evaluated.model.predict(given).tolist() == FIRST.tolist()
