"""A model and a study stored in format 1 must open in every later release."""

import json
import shutil
from pathlib import Path

import mlflow
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

import trialbook
from tests.compatibility.format_1.make import HERE, search
from tests.support.orders import children
from tests.tracking.cases import assert_same_answers


@pytest.fixture
def model(store):
    return Path(shutil.copytree(HERE / "model", "model"))


@pytest.fixture
def journal(store):
    Path("optuna-studies").mkdir()
    return Path(shutil.copy(HERE / "orders.journal", "optuna-studies"))


def stored_trials(journal):
    storage = JournalStorage(JournalFileBackend(str(journal)))
    return optuna.load_study(study_name="orders", storage=storage).trials


def test_the_blend_of_every_family_gives_its_old_answers(model):
    expected = pd.read_csv(HERE / "answers.csv", dtype={"prediction": str}, keep_default_na=False)
    rows = expected.loc[:, :"outcome"]
    assert_same_answers(trialbook.predict(model, rows), expected, within=1e-6)
    assert_same_answers(mlflow.pyfunc.load_model(model).predict(rows), expected, within=1e-6)


def test_the_study_goes_on_from_its_best_setting_with_none_of_its_scores(journal, store):
    before = stored_trials(journal)
    result = search(trials=6)

    assert stored_trials(journal) == before
    assert (result.study, sum(result.trials.values())) == ("orders-rescored", 6)
    assert "rules_changed" in [notice.code for notice in result.warnings]
    complete = [trial for trial in before if trial.state.name == "COMPLETE"]
    best = min(complete, key=lambda trial: trial.value)
    assert float(children(store, result.run_id)[0].data.params["C"]) == best.params["C"]

    again = search(trials=7)
    assert (again.run_id, sum(again.trials.values())) == (result.run_id, 7)


def test_a_later_model_asks_for_an_upgrade(model):
    file = model / "data" / "model" / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade trialbook"):
        trialbook.predict(model, HERE / "orders.csv")


def test_a_later_study_asks_for_an_upgrade(journal):
    journal.write_text(journal.read_text().replace('"format":1', '"format":99'))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade trialbook"):
        search(trials=6)
