import json
from pathlib import Path

import pytest
from sklearn.ensemble import RandomForestClassifier

import trialbook
from tests.support.orders import orders
from trialbook.cli.main import run
from trialbook.versions import library_versions


@pytest.fixture
def rerun(store, capsys):
    def again(result, *words):
        run(["rerun", result.run_id, *words, "--no-plots", "--json"])
        found = json.loads(capsys.readouterr().out)
        return found, {each["code"]: each["message"] for each in found["warnings"]}

    orders().to_csv("orders.csv", index=False)
    return again


def train(table="orders.csv", model="logistic", **options):
    return trialbook.train(model, table, plots=False, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "forest", "n_estimators": 5, "seed": 3, "test_size": 0.2, "stratify": False},
        {"model": "xgboost", "rounds": 3, "subsample": 0.5, "features": ["price", "city"]},
        {"target": "gift", "drop": "city", "positive": False, "metric": "f1_macro"},
        {"time": "ordered"},
        {"group": "items"},
        {"test_data": "test.csv"},
        {"table": None},
        {"table": "german.csv", "encoding": "utf-16", "decimal": ","},
        {"model": RandomForestClassifier(3)},
    ],
    ids=lambda options: "-".join(options),
)
def test_a_run_is_reproduced_from_what_it_logged(rerun, store, options):
    orders(40, seed=1).to_csv("test.csv", index=False)
    orders().to_csv("german.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    first = train(**options)

    found, warnings = rerun(first)

    assert found["metrics"] | {"fit_seconds": 0} == first.metrics | {"fit_seconds": 0}
    assert (found["family"], found["confusion_matrix"]) == (first.family, first.confusion_matrix)
    assert not warnings.keys() & {"table_changed", "version_changed", "not_reproduced"}
    assert store.get_run(found["run_id"]).data.tags["trialbook.rerun_of"] == first.run_id


def test_a_changed_table_is_reported(rerun):
    first = train()
    orders(seed=1).to_csv("orders.csv", index=False)
    _, warnings = rerun(first)
    assert "orders.csv has changed" in warnings["table_changed"]
    assert f"test_log_loss was {first.metrics['test_log_loss']:.6g}" in warnings["not_reproduced"]


def test_a_changed_version_is_reported(rerun, monkeypatch):
    first, then = train(), library_versions()
    monkeypatch.setattr("trialbook.workflows.rerun.library_versions", lambda: then | {"numpy": "9"})
    _, warnings = rerun(first)
    assert f"numpy was {then['numpy']} and is now 9" in warnings["version_changed"]
    assert "not_reproduced" not in warnings


def test_a_moved_table_is_asked_for(rerun):
    first = train()
    Path("orders.csv").rename("moved.csv")
    with pytest.raises(ValueError, match="Give its new path after the run id"):
        rerun(first)
    assert not rerun(first, "moved.csv")[1].keys() & {"table_changed", "not_reproduced"}


def test_a_frame_is_asked_for_as_a_file(rerun):
    first = train(orders())
    with pytest.raises(ValueError, match="Save it as a file"):
        rerun(first)
    assert "not_reproduced" not in rerun(first, "orders.csv")[1]
