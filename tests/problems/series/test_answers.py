import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.series import sales
from trialbook.errors import InputError

pytestmark = pytest.mark.usefixtures("module_store")

HOLIDAYS = pd.to_datetime(["2023-04-07", "2023-04-10", "2023-05-01", "2023-05-18", "2023-05-29"])
SIZES = {"Köln": 1, "007": 3, "north": 9}


def planned_sales():
    """Sales halve on a holiday. The last week, which has Whit Monday, is still to come."""
    table = sales(days=154).drop(columns="visits")
    table.loc[table["day"].isin(HOLIDAYS), "units"] /= 2
    table.loc[table["day"] >= HOLIDAYS[-1], "units"] = np.nan
    return table


@pytest.fixture(scope="module")
def result(module_store):
    planned_sales().to_csv("plan.csv", index=False)
    roles = {"time": "day", "target": "units", "series": ["shop"], "known": ["offer"]}
    asked = {"horizon": 7, "holidays": "germany", "coverage": 0.8, "quantile": 0.9}
    return trialbook.forecast(
        "plan.csv", **roles, **asked, families=["linear"], trials=1, folds=2, plots=False
    )


def effects_of(table, reason):
    return sum(
        table[f"effect_{place}"] * (table[f"reason_{place}"] == reason) for place in range(1, 5)
    )


def test_the_reasons_name_the_true_effects_and_add_up(result):
    table = trialbook.predict(result.model_uri, "plan.csv", explain=9)
    effects = table.filter(like="effect_")
    assert list(table)[-2:] == ["reason_4", "effect_4"]
    np.testing.assert_allclose(effects.sum(axis=1), result.forecast["prediction"])
    assert (np.diff(effects.abs(), axis=1) <= 0).all()
    assert set(table["reason_1"]) == {"level"}
    size = table["shop"].map(SIZES).astype(float)
    offer = table.merge(planned_sales(), on=["day", "shop"])["offer"]
    np.testing.assert_allclose(effects_of(table, "offer = 1") / size, 6 * offer, atol=1.5)
    holiday = effects_of(table, "holidays = Pentecost Monday") / size
    np.testing.assert_allclose(holiday, -7.0 * (table["day"] == HOLIDAYS[-1]), atol=3)


def test_a_served_model_has_its_holidays_its_schema_and_its_reasons(result):
    folder = Path(mlflow.artifacts.download_artifacts(result.model_uri))
    assert "holidays==" in (folder / "requirements.txt").read_text()
    outputs = [
        output["name"] for output in json.loads((folder / "schema.json").read_text())["outputs"]
    ]
    assert outputs == list(result.forecast)
    served = mlflow.pyfunc.load_model(str(folder))
    answers = served.predict(planned_sales(), params={"explain": 1})
    assert list(answers) == [*outputs, "reason_1", "effect_1"]
    with pytest.raises(InputError, match="--explain -1 is out of range"):
        served.predict(planned_sales(), params={"explain": -1})


def test_the_totals_are_the_same_however_they_are_asked_for(result):
    forecast = trialbook.predict(result.model_uri, "plan.csv", totals="totals.csv")
    written = pd.read_csv("totals.csv", dtype={"shop": str})
    assert written["prediction"][0] == pytest.approx(forecast["prediction"].sum())
    of_model = result.model.totals(planned_sales())
    assert written["shop"].dropna().tolist() == of_model["shop"].dropna().tolist()
    np.testing.assert_allclose(
        written.filter(like="prediction"), of_model.filter(like="prediction")
    )
    assert "prediction_quantile" in written


@pytest.mark.parametrize("files", [{"totals": "plan.csv"}, {"totals": "a.csv", "output": "a.csv"}])
def test_the_totals_take_the_place_of_no_other_file(result, files):
    with pytest.raises(InputError, match=r"take the place|both name"):
        trialbook.predict(result.model_uri, "plan.csv", **files)


def test_a_served_model_reads_returns_and_plain_times_as_its_table_had_them():
    times = pd.date_range(end="2023-04-24", periods=120, tz="Europe/Berlin")
    units = np.random.default_rng(0).integers(1, 40, 120)
    units[[20, -2]] = -3
    clean = pd.DataFrame({"day": times.astype(str), "units": units})
    saved = clean.assign(units=clean["units"].astype(str).replace("-3", "3-"))
    result = trialbook.forecast(
        saved, time="day", target="units", horizon=7, families=["ets"], folds=2, plots=False
    )
    served = mlflow.pyfunc.load_model(result.model_uri)
    answers = served.predict(saved.assign(day=times.tz_localize(None).astype(str)))
    pd.testing.assert_frame_equal(answers, served.predict(clean))
    assert str(answers["day"][0]).startswith("2023-04-25")
