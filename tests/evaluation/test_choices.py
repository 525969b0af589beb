"""Through whole commands: what is chosen, on which rows, and what the user is told of it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import trialbook
from trialbook.families.registry import default_families

QUICK = {"trials": 2, "folds": 2, "plots": False}


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    x, plan = rng.normal(size=(rows, 3)), rng.choice(["free", "paid", "trial"], rows)
    risk = x[:, 0] + x[:, 1] * x[:, 2] + (plan == "trial") + rng.normal(0, 0.5, rows)
    frame = pd.DataFrame(x, columns=[*"abc"]).mask(rng.random((rows, 3)) < 0.05)
    return frame.assign(plan=plan, label=np.where(risk > 1.2, "left", "stayed"))


@pytest.fixture(scope="module")
def client(working_in, tmp_path_factory):
    with working_in(tmp_path_factory.mktemp("choices")) as client:
        yield client


@pytest.fixture(scope="module")
def twins(client):
    """Two comparisons of every family, on tables that share only their training rows."""
    first = customers(300, 0)
    test = train_test_split(first.index, test_size=0.3, random_state=42)[1]
    other = customers(300, 1).assign(a=lambda frame: 50 * frame["a"] + 9, b=np.nan, plan="new")
    second = pd.concat([first.drop(test), other.loc[test]]).sort_index()
    options = {"stratify": False, "metric": "f1_macro", "positive": "left", **QUICK}
    return [trialbook.compare(table, **options) for table in (first, second)]


def test_changing_the_test_rows_changes_no_choice(twins):
    def choices(result):
        rivals = result._report.rivals
        return result.conclusion, [
            (
                row["family"],
                row["verdict"],
                {name: value for name, value in row["metrics"].items() if name.startswith("cv_")},
                rivals[row["family"]].params,
                rivals[row["family"]].model.decision,
            )
            for row in result.leaderboard
        ]

    first, second = twins
    assert {row["family"] for row in first.leaderboard} == {
        *default_families("classification"),
        "blend",
        "baseline",
    }
    assert choices(first) == choices(second)
    assert first.metrics["test_log_loss"] != second.metrics["test_log_loss"]


def test_changing_the_test_rows_changes_no_fitted_model(twins):
    rows = pd.concat([customers(50, 2), customers(5, 3).assign(plan="new")])
    first, second = (result._report.rivals for result in twins)
    for family, evaluated in first.items():
        np.testing.assert_array_equal(
            *(each.model.outputs(each.model.read(rows)[0]) for each in (evaluated, second[family]))
        )


def test_the_threshold_and_the_blend_travel_with_the_saved_model(twins):
    (blend,) = [row for row in twins[0].leaderboard if row["family"] == "blend"]
    rows, threshold = customers(500, 2), blend["metrics"]["threshold"]
    saved = trialbook.predict(blend["model_uri"], rows)
    live = twins[0]._report.rivals["blend"].model.predict_proba(rows)[:, 0]
    np.testing.assert_allclose(saved["probability_left"], live)
    assert ((saved["prediction"] == "left") == (live >= threshold)).all()
    assert ((saved["prediction"] == "left") != (live >= 0.5)).any()


def test_with_shuffled_labels_the_winner_is_called_out(client):
    """The forest's guesses have a far higher macro F1 than the baseline's one answer."""
    iris = trialbook.load_table()
    frame = iris.frame.assign(label=np.random.default_rng(0).permutation(iris.labels))
    result = trialbook.compare(frame, families=["forest"], metric="f1_macro", trials=1, plots=False)
    assert [row["verdict"] for row in result.leaderboard] == ["best", "unclear"]
    assert "no_skill" in [warning.code for warning in result.warnings]
    assert "no_skill" in client.get_run(result.run_id).data.tags["trialbook.warnings"].split()
    assert "is not shown to predict label better than guessing" in str(result)


def test_warnings_reach_the_terminal_the_json_and_the_run(client):
    frame = customers(120, 0).sort_values("label")
    frame.assign(Id=range(120), closed=frame["label"] == "left").to_csv("t.csv", index=False)
    command = "train logistic t.csv --target label --no-plots --json"
    done = subprocess.run(
        [sys.executable, "-m", "trialbook", *command.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    printed = json.loads(done.stdout)
    codes = [warning["code"] for warning in printed["warnings"]]
    assert codes == ["column_left_out", "target_leak", "identifier_leak", "few_test_rows"]
    for warning in printed["warnings"]:
        assert f"warning [{warning['code']}]: {warning['message']}" in done.stderr
    assert client.get_run(printed["run_id"]).data.tags["trialbook.warnings"].split() == codes
    logged = Path(client.download_artifacts(printed["run_id"], "warnings.json"))
    assert json.loads(logged.read_text()) == printed["warnings"]
