import json
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import trialbook
from tests.support.series import sales
from trialbook.errors import InputError

pytestmark = pytest.mark.usefixtures("module_store")

EVERYTHING = sales(days=210)
SHOPS = {"time": "day", "target": "units", "series": ["shop"], "horizon": 7}
QUICK = SHOPS | {"plots": False, "trials": 1}
ANSWERS = ["prediction", "prediction_low", "prediction_high"]


def until(day):
    return EVERYTHING[EVERYTHING["day"] < pd.Timestamp("2023-01-02") + pd.Timedelta(days=day)]


def week_from(day):
    return until(day + 7).drop(until(day).index)


@pytest.fixture(scope="module")
def result(module_store):
    until(140).to_csv("sales.csv", index=False)
    return trialbook.forecast(
        "sales.csv",
        **QUICK | {"plots": True},
        known=["offer"],
        future=week_from(140)[["day", "shop", "offer"]],
        families=["ets", "linear", "lightgbm"],
        coverage=0.9,
        output="next.xlsx",
        totals="sums.csv",
    )


def test_the_forecast_follows_the_season_and_the_known_column(result):
    written = pd.read_excel("next.xlsx", engine="openpyxl", dtype={"shop": str})
    assert list(written) == ["day", "shop", *ANSWERS]
    np.testing.assert_allclose(written[ANSWERS], result.forecast[ANSWERS])
    both = written.merge(week_from(140), on=["day", "shop"])
    assert len(both) == 21
    assert (abs(both["prediction"] / both["units"] - 1)).mean() < 0.08  # an offer adds 40%
    assert result.metrics["test_mase"] < 0.5 * result.metrics["baseline_mase"]
    assert not result.warnings
    assert (
        written["prediction"].between(written["prediction_low"], written["prediction_high"]).all()
    )
    assert (np.diff(result.model.forecasting.sizes.widening) > 0).all()


def test_the_totals_are_the_sums_of_the_steps_in_the_result_the_file_and_the_run(result):
    logged = mlflow.artifacts.download_artifacts(f"runs:/{result.run_id}/totals.csv")
    steps = result.forecast
    sums = steps.groupby("shop")["prediction"].sum()
    for totals in (result.totals, pd.read_csv("sums.csv"), pd.read_csv(logged)):
        of_all = totals.iloc[0]
        assert of_all[["shop", "area"]].isna().all()
        assert of_all["prediction"] == pytest.approx(sums.sum())
        assert of_all["prediction"] < of_all["prediction_high"] < steps["prediction_high"].sum()
        of_shops = totals.dropna(subset="shop").set_index("shop")["prediction"]
        assert of_shops.to_dict() == pytest.approx(sums.to_dict())


def test_the_scores_follow_from_the_table_and_the_stored_forecasts(result):
    test = result.test_predictions
    history = until(140).pivot(index="day", columns="shop", values="units")
    scales = history.diff(7).abs().expanding().mean()
    origins = test["day"] - pd.to_timedelta(test["steps_ahead"], "D")
    scale = [scales.loc[key] for key in zip(origins, test["shop"], strict=True)]
    true = [history.loc[key] for key in zip(test["day"], test["shop"], strict=True)]
    errors = abs(test["prediction"] - true)
    assert result.metrics["test_mae"] == pytest.approx(errors.mean())
    assert result.metrics["test_mase"] == pytest.approx((errors / scale).mean())
    assert result.by_step["mae"].tolist() == pytest.approx(
        errors.groupby(test["steps_ahead"]).mean().tolist()
    )
    assert result.by_series["series"].tolist() == ["north", "007", "Köln"]
    assert result.oof_predictions["day"].max() < test["day"].min()


def test_every_trial_is_a_run_and_the_report_opens_with_the_forecast(result, module_store):
    fields = json.loads(json.dumps(result.to_dict()))
    assert (fields["output"], fields["split"]["kind"]) == ("next.xlsx", "time")
    families = {row["family"] for row in result.leaderboard}
    assert families == {"baseline", "ets", "linear", "lightgbm", "blend"}
    trials = module_store.search_runs(["0"], "tags.`trialbook.kind` = 'trial'")
    assert {run.data.params["family"] for run in trials} >= {"ets", "linear", "lightgbm"}
    folder = Path(module_store.download_artifacts(result.run_id, ""))
    page = (folder / "report.html").read_text("utf-8")
    total = result.forecast["prediction"].sum()
    assert page.index(f"come to {total:,.0f}") < page.index("<details")
    assert len(pd.read_csv(folder / "forecast.csv")) == 21
    assert "a week of 7 days" in result.summary()


def test_the_logged_model_gives_the_same_forecast_however_it_is_asked(result):
    future = week_from(140)
    with_blanks = pd.concat([until(140), future.assign(units=np.nan, visits=1e6)])
    served = mlflow.pyfunc.load_model(result.model_uri)
    for forecast in (
        trialbook.predict(result.model_uri, "sales.csv", future=future),
        result.model.predict(until(140).sample(frac=1, random_state=0), future),
        served.predict(json.loads(with_blanks.to_json(orient="records", date_format="iso"))),
    ):
        np.testing.assert_allclose(forecast[ANSWERS], result.forecast[ANSWERS], rtol=1e-6)
    request = mlflow.artifacts.load_dict(f"runs:/{result.run_id}/example_request.json")
    assert len(served.predict(request["dataframe_records"])) == 7


def test_recent_history_of_a_new_series_is_enough(result):
    recent = until(189).drop(until(140).index).query("shop == 'north'").assign(shop="new")
    future = week_from(189).query("shop == 'north'").drop(columns="shop")
    forecast = trialbook.predict(result.model_uri, recent, future=future)
    assert forecast["day"].tolist() == future["day"].tolist()
    assert abs(forecast["prediction"] / future["units"].to_numpy() - 1).mean() < 0.12


def test_the_model_needs_neither_statsmodels_nor_arrow(result):
    folder = mlflow.artifacts.download_artifacts(result.model_uri)
    assert "statsmodels" not in Path(folder, "requirements.txt").read_text()
    pd.concat([until(140), week_from(140).assign(units=np.nan)]).to_csv("all.csv", index=False)
    program = (
        "import sys; sys.modules.update(pyarrow=None, statsmodels=None)\n"
        "import pandas, pathlib, trialbook.models.saved\n"
        "import trialbook.problems.series.forecaster as f\n"
        "model = trialbook.models.saved.load_model(pathlib.Path(sys.argv[1], 'data/model'))\n"
        "print(f.Forecaster(model).predict(pandas.read_csv('all.csv'))['prediction'].sum())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, folder], text=True)
    assert float(printed) == pytest.approx(result.forecast["prediction"].sum())


def test_no_value_after_an_origin_changes_that_forecast():
    def first_test_window(table):
        found = trialbook.forecast(table, **QUICK, families=["ets", "linear"], coverage=0.9)
        return found.test_predictions.groupby("shop").head(7)

    before = first_test_window(until(140))
    changed = until(140).copy()
    is_later = changed["day"] >= before["day"].min()
    noise = np.random.default_rng(0).normal(0, 500, (is_later.sum(), 3))
    changed.loc[is_later, ["units", "visits", "offer"]] = noise
    after = first_test_window(changed)
    assert (after["true"] != before["true"]).all()
    pd.testing.assert_frame_equal(after[ANSWERS], before[ANSWERS], check_exact=True)


def test_evaluate_scores_the_steps_since_training_and_sees_a_break(result):
    holds = trialbook.evaluate(result.model_uri, until(175), strict=True)
    assert "5 backtests of 7 days from 2023-05-22 on" in holds.summary()
    assert holds.exit_status == 0
    broken = until(175).copy()
    is_later = broken["day"] >= "2023-05-22"
    broken.loc[is_later, "units"] *= np.random.default_rng(0).uniform(0, 2, is_later.sum())
    assert trialbook.evaluate(result.model_uri, broken, strict=True, plots=False).exit_status == 3
    with pytest.raises(InputError, match="training went up to 2023-05-21"):
        trialbook.evaluate(result.model_uri, "sales.csv")


def test_an_alias_goes_to_the_better_forecast_and_stays_there(result):
    blind = trialbook.forecast(until(140), **QUICK, families=["ets"], register="sales@live")
    assert trialbook.promote(result.model_uri, "sales@live", EVERYTHING, plots=False).promoted
    assert not trialbook.promote(blind.model_uri, "sales@live", EVERYTHING, plots=False).promoted
    later = trialbook.forecast(EVERYTHING, **QUICK, families=["ets"], register="sales@live")
    assert "alias_not_moved" in [notice.code for notice in later.warnings]
    assert trialbook.diff(blind.run_id, result.run_id).verdict == "b_better"


def test_retrain_repeats_the_job_on_a_longer_history(result):
    files = {"future": week_from(175), "output": "again.csv", "totals": "again-sums.csv"}
    again = trialbook.retrain(result.model_uri, until(175), **files, plots=False)
    np.testing.assert_allclose(pd.read_csv("again.csv")[ANSWERS], again.forecast[ANSWERS])
    np.testing.assert_allclose(pd.read_csv("again-sums.csv")[ANSWERS], again.totals[ANSWERS])
    assert list(again.forecast) == list(result.forecast)
    assert again.forecast["day"].min() == pd.Timestamp("2023-06-26")
    assert len(again.leaderboard) == len(result.leaderboard)


def test_seasonal_naive_wins_where_nothing_beats_it():
    random = np.random.default_rng(0)
    units = random.normal(size=(60, 7)).cumsum(axis=0).ravel()
    table = pd.DataFrame({"day": pd.date_range("2023-01-02", periods=420), "units": units})
    found = trialbook.forecast(table, **QUICK | {"series": None}, families=["ets"])
    assert found.family == "baseline"
    assert found.forecast["prediction"].tolist() == pytest.approx(units[-7:])


def test_many_zeros_gaps_and_a_series_of_nothing_stay_at_or_above_zero():
    table = until(140).sample(frac=0.9, random_state=0)
    units = np.random.default_rng(0).poisson(0.4, len(table))
    table = table.assign(units=np.where(table["shop"] == "007", 0, units))
    found = trialbook.forecast(table, **QUICK, families=["ets", Ridge()], coverage=0.9)
    assert (found.forecast[ANSWERS] >= 0).all(axis=None)
    assert found.forecast.query("shop == '007'")["prediction"].tolist() == [0] * 7
    assert found.metrics["test_coverage"] > 0.75


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda found: trialbook.predict(found.model_uri, "sales.csv"), "rows in --future"),
        (lambda found: trialbook.predict(found.model_uri, "sales.csv", top=3), "--top does not"),
        (lambda found: trialbook.evaluate(found.model_uri, EVERYTHING, by="shop"), "--by does"),
        (lambda found: trialbook.export(found.model_uri, "model.onnx"), "cannot carry a forecast"),
        (lambda found: trialbook.rerun(found.run_id), "rerun does not apply"),
        (lambda _: trialbook.forecast("sales.csv", **QUICK, output="sales.csv"), "take the place"),
        (lambda _: trialbook.forecast("sales.csv", **QUICK, metric="r2"), "does not apply"),
        (lambda _: trialbook.forecast("sales.csv", time="day"), "needs .* --horizon"),
        (lambda _: trialbook.train("ets", plots=False), "There is no model family 'ets'"),
    ],
)
def test_what_does_not_apply_is_refused(result, call, message):
    with pytest.raises(InputError, match=message):
        call(result)
