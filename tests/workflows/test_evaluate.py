"""A model in use: its decisions, its reasons, and later rows."""

import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import trialbook
from benchmarks.simulations.churn import customers
from tests.support.orders import artifacts, codes
from trialbook.models.saved import EXAMPLE_FILE, SCHEMA_FILE
from trialbook.settings import Settings
from trialbook.workflows.predict import predict

pytestmark = pytest.mark.usefixtures("module_store")
LATER = customers(1500, seed=1)
STALE = LATER.assign(price=LATER["price"] * 1.3, contract=LATER["contract"].replace("monthly", "m"))


@pytest.fixture(scope="module")
def result(module_store):
    options = {"cost": "fn=500,fp=50", "metric": "cost", "coverage": 0.9, "by": "contract"}
    families = ["logistic", "xgboost", "forest"]
    more = {"trials": 1, "folds": 3, "plots": False, "refit": True, "register": "churn@live"}
    return trialbook.compare(customers(2000), families=families, **options, **more)


@pytest.fixture(scope="module")
def blend(result):
    return next(row["model_uri"] for row in result.leaderboard if row["family"] == "blend")


def test_every_model_decides_by_cost_and_covers_the_truth(result):
    for row in result.leaderboard[:-1]:
        answers = mlflow.pyfunc.load_model(row["model_uri"]).predict(LATER)
        assert ((answers["prediction"] == "yes") == (answers["probability_yes"] >= 1 / 11)).all()
        sets = zip(LATER["churn"], answers["prediction_set"].str.split("|"), strict=True)
        assert np.mean([true in each for true, each in sets]) == pytest.approx(0.9, abs=0.03)
        assert row["metrics"].keys() >= {"cv_cost", "test_cost_low", "test_coverage"}
    assert [each["value"] for each in result.segments] == ["monthly", "one year", "two years"]


def test_the_registered_model_has_seen_all_rows_and_the_scores_have_not(result):
    (own,) = (row for row in result.leaderboard if row["family"] == result.family)
    assert own["metrics"]["test_cost"] == result.metrics["test_cost"]
    refitted, tested = (
        trialbook.predict(uri, LATER)["probability_yes"]
        for uri in ("models:/churn@live", own["model_uri"])
    )
    assert 0 < (refitted - tested).abs().mean() < 0.1
    np.testing.assert_allclose(result.model.predict_proba(LATER)[:, 1], refitted)
    assert "refitted on all rows" in str(result)


def test_reasons_and_ranks_are_the_same_from_a_file_and_served(blend):
    LATER[:200].to_csv("later.csv", index=False)
    found = trialbook.predict(blend, "later.csv", explain=2, top="10%")
    everyone = trialbook.predict(blend, LATER[:200])
    assert list(found["customer"]) == list(everyone.nlargest(20, "probability_yes")["customer"])
    for row in found.itertuples():
        name, _, value = row.reason_1.partition(" = ")
        assert name == "price"
        assert float(value) == float(row.price)
        assert row.effect_1 >= abs(row.effect_2)

    served = mlflow.pyfunc.load_model(blend).predict(LATER[:200], {"explain": 2, "top": "10%"})
    assert served["reason_2"].tolist() == found["reason_2"].tolist()
    np.testing.assert_allclose(served["effect_1"], found["effect_1"])


def test_drift_is_warned_of_in_python_and_in_a_served_models_log(blend, caplog):
    with pytest.warns(UserWarning, match="unseen_categories|shifted|out_of_range") as caught:
        trialbook.predict(blend, STALE)
    assert "'price'" in str(caught[0].message)
    mlflow.pyfunc.load_model(blend).predict(STALE)
    assert "warning [unseen_categories]: 'contract'" in caplog.text


def test_a_model_holds_up_on_rows_like_its_own(blend, module_store):
    found = trialbook.evaluate(blend, LATER, by="region", plots=False)
    answers = trialbook.predict(blend, LATER)
    assert found.metrics["test_log_loss"] == pytest.approx(
        log_loss(LATER["churn"], answers["probability_yes"])
    )
    assert (found.drift, len(found.segments)) == ([], 3)
    assert "holds up" in found.conclusion
    (linked,) = module_store.get_run(found.run_id).inputs.model_inputs
    assert linked.model_id in blend


def test_a_stale_model_is_called_worse_with_labels_from_another_file(blend, module_store):
    STALE[["churn", "customer"]][:1000].sample(frac=1, random_state=0).to_csv(
        "labels.csv", index=False
    )
    rows = STALE.drop(columns="churn")
    found = trialbook.evaluate(blend, rows, labels="labels.csv", id="customer", metric="log_loss")
    assert "really worse" in found.conclusion
    assert {"worse_than_at_test", "unlabelled_rows"} <= set(codes(found))
    assert not {"picture_failed"} & set(codes(found))
    assert artifacts(module_store, found.run_id) >= {
        "report.html",
        "confusion_matrix.png",
        "drift.json",
    }
    together = trialbook.evaluate(blend, STALE[:1000], plots=False)
    assert together.metrics["test_cost"] == found.metrics["test_cost"]


def test_without_labels_it_reports_drift_alone(blend):
    found = trialbook.evaluate(blend, STALE.drop(columns="churn"))
    assert found.metrics == {}
    assert {each["column"] for each in found.drift} >= {"price", "contract"}


def test_the_schema_and_the_example_describe_the_model(blend):
    folder = Path(mlflow.artifacts.download_artifacts(blend, dst_path="copy"))
    schema, example = (
        json.loads((folder / name).read_text()) for name in (SCHEMA_FILE, EXAMPLE_FILE)
    )
    answers = mlflow.pyfunc.load_model(folder).predict(example["dataframe_records"])
    assert [each["name"] for each in schema["outputs"]] == list(answers)
    contract, tenure, *_ = schema["columns"]
    assert (contract["categories"], tenure["range"]) == (
        ["monthly", "one year", "two years"],
        [1, 71],
    )


def test_a_logged_model_has_its_scores_parameters_and_description(result, module_store):
    model = module_store.get_logged_model(result.model_uri.removeprefix("models:/"))
    assert model.params["family"] == result.family
    assert {each.key: each.dataset_name for each in model.metrics}["test_cost"] == "DataFrame"
    version = module_store.get_model_version_by_alias("churn", "live")
    for description in (version.description, model.tags["mlflow.note.content"]):
        assert "mlflow.pyfunc.load_model" in description
        assert "beats the baseline" in description


def test_a_file_is_predicted_in_pieces_with_the_same_answers(result, monkeypatch):
    uri = next(row["model_uri"] for row in result.leaderboard if row["family"] == "logistic")
    rows = pd.concat([LATER] * 20).assign(note="x" * 400)
    rows.to_csv("later.csv", index=False)
    rows.to_parquet("later.parquet")
    whole = np.tile(trialbook.predict(uri, LATER)["probability_yes"], 20)
    monkeypatch.setattr("trialbook.io.limits.PIECE_BYTES", 10_000)
    for file in ("later.csv", "later.parquet"):
        pieces = list(predict(uri, file, Settings(), [], in_pieces=True))
        assert len(pieces) > 1
        np.testing.assert_allclose(pd.concat(pieces)["probability_yes"], whole)


def test_a_workbook_keeps_its_other_sheets(blend):
    with pd.ExcelWriter("book.xlsx") as book:
        for name in ("rows", "notes"):
            LATER[:5].to_excel(book, sheet_name=name, index=False)
    before = Path("book.xlsx").read_bytes()
    with pytest.raises(ValueError, match="notes"):
        trialbook.predict(blend, "book.xlsx", sheet="rows", output="book.xlsx")
    assert Path("book.xlsx").read_bytes() == before
