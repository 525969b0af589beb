"""What every problem must do, by every way in. `cases.py` has the problems."""

import io
import json
from pathlib import Path

import mlflow
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import requests

import trialbook
from tests.contract.cases import CASES
from tests.contract.ways_in import MONTHS, make
from tests.support.app import send_files, serving_app
from trialbook.problems.interface import PROBLEMS
from trialbook.tracking.fetching import fetch_model

pytestmark = pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning")  # of drift
LATER = MONTHS + 1
# A plain table's other pages are drawn by the tests of reporting.
DRAWN = [case for case in CASES if case.name not in ("two classes", "many classes", "a number")]


def assert_same(found, expected):
    found = np.asarray(found)
    if found.dtype.kind == "f":
        np.testing.assert_allclose(found, np.asarray(expected), rtol=1e-5)
    else:
        assert found.tolist() == list(expected)


def scores_of(result):
    return {name: value for name, value in result.metrics.items() if name.startswith("test_")}


@pytest.fixture(scope="module")
def with_pages(module_store):
    return {case.name: case.compare(case.until(MONTHS), plots=True) for case in DRAWN}


def test_every_problem_has_a_case(with_pages):
    problems = {fetch_model(result.model_uri).model.problem for result in with_pages.values()}
    assert problems == set(PROBLEMS.values())


def test_a_row_gets_one_answer_from_a_table_a_server_and_python(made):
    rows = made.case.served(made.case.new_in(LATER))
    expected = trialbook.predict(made.uri, rows, **made.case.related)["prediction"]
    served = mlflow.pyfunc.load_model(made.uri).predict(made.case.request(rows))
    assert_same(served["prediction"], expected)
    in_python = made.model.predict(rows, **made.case.related)
    is_table = isinstance(in_python, pd.DataFrame)
    assert_same(in_python["prediction"] if is_table else in_python, expected)


def test_its_example_request_gets_the_answers_that_its_schema_lists(made):
    folder = Path(mlflow.artifacts.download_artifacts(made.uri))
    schema = json.loads((folder / "schema.json").read_text())
    request = json.loads((folder / "example_request.json").read_text())
    answers = mlflow.pyfunc.load_model(folder).predict(
        request.get("dataframe_records") or request["inputs"]
    )
    assert list(answers.columns) == [output["name"] for output in schema["outputs"]]
    assert answers["prediction"].notna().all()


def test_it_is_exported_with_its_answers_or_refused(made):
    if not made.case.can_be_exported:
        with pytest.raises(ValueError, match="An export cannot carry"):
            trialbook.export(made.uri, "model.onnx")
        return
    exported = trialbook.export(made.uri, "model.onnx")
    if made.case.split == "time":  # a date goes in as a number, which the tests of exports cover
        assert exported.inputs["when"] == "date"
        return
    rows = made.case.served(made.case.new_in(LATER))
    session = onnxruntime.InferenceSession("model.onnx")
    inputs = {name: rows[name].to_numpy() for name in exported.inputs}
    (answers,) = session.run(["prediction"], inputs)
    assert_same(answers, trialbook.predict(made.uri, rows)["prediction"])


def test_it_has_learned_from_all_rows_unless_it_is_a_setting_that_was_only_tried(made):
    table = made.case.until(MONTHS)
    if made.way == "train" and made.case.split != "time":
        again = trialbook.evaluate(made.uri, table, plots=False, **made.case.related)
        assert again.metrics == pytest.approx(scores_of(made.result))
        return
    with pytest.raises(ValueError, match=r"Too few rows are new|No step can be scored"):
        trialbook.evaluate(made.uri, table, plots=False, **made.case.related)


def test_its_scores_are_those_of_the_model_that_had_not_seen_the_test_rows(made):
    if made.way == "auto":
        run = mlflow.get_run(made.model.run_id_)
        assert not [name for name in run.data.metrics if name.startswith("test_")]
        return
    table = made.case.until(MONTHS)
    unrefitted = make(made.case, made.way, table, made.first, refit=False)
    assert scores_of(unrefitted.result) == scores_of(made.result)
    on_test_rows = trialbook.evaluate(
        unrefitted.uri, table, plots=False, **made.case.related
    ).metrics
    expected = {
        name: made.result.metrics[name] for name in on_test_rows if name.startswith("test_")
    }
    for name in [name for name in expected if not name.endswith(("_low", "_high"))]:
        assert on_test_rows[name] == pytest.approx(expected[name], rel=1e-5, abs=made.case.leeway)


def test_evaluate_notices_a_change_and_only_that(made):
    case = made.case
    as_before = trialbook.evaluate(
        made.uri, case.new_in(LATER), plots=False, strict=True, **made.case.related
    )
    changed = trialbook.evaluate(
        made.uri, case.new_in(LATER, LATER), plots=False, strict=True, **made.case.related
    )
    assert as_before.verdict in ("holds", "better", "unclear")
    assert (as_before.exit_status, changed.exit_status) == (0, 3)


def test_strict_evaluate_refuses_rows_without_labels(made):
    blank = made.case.edited(made.case.new_in(LATER), lambda rows: rows.assign(y=np.nan))
    with pytest.raises(ValueError, match="'y'"):
        trialbook.evaluate(made.uri, blank, plots=False, strict=True, **made.case.related)


def test_it_earns_a_free_alias_on_later_rows(made):
    alias = f"{made.case.name}-{made.way}@live"
    assert trialbook.promote(
        made.uri, alias, made.case.new_in(LATER), plots=False, **made.case.related
    ).promoted


def test_retrain_repeats_its_question_on_all_the_new_rows(made):
    table = made.case.until(LATER)
    again = trialbook.retrain(made.uri, table, plots=False, **made.case.related)
    first = fetch_model(made.uri).model
    assert (again.task, again.classes) == (first.task.name, list(first.task.classes))
    assert (again.split["kind"], again.family) == (made.case.split, made.case.family)
    assert mlflow.get_run(again.run_id).data.tags["trialbook.refit"] == "true"


@pytest.mark.parametrize("way", ["train", "search", "compare", "auto", "retrain"])
def test_every_way_in_obeys_monotone(way, module_store):
    """The table says the opposite, and a net that cannot obey would follow it best."""
    (case,) = [case for case in CASES if case.name == "a number"]
    families = {} if way in ("train", "search") else {"families": ["linear", "mlp"]}
    made = make(case, way, case.until(MONTHS), monotone={"a": -1}, **families)
    along = pd.DataFrame({"a": np.linspace(-3, 3, 25), "b": 0.0})
    assert np.diff(made.model.predict(along)).max() < 1e-6
    if made.result:
        table = case.until(LATER)
        fitted_anew = made.model.fit(table[["a", "b"]], table["y"])
        assert np.diff(fitted_anew.predict(along)).max() < 1e-6


@pytest.mark.parametrize("case", DRAWN, ids=lambda case: case.name)
def test_every_problem_has_a_page(case, with_pages):
    result = with_pages[case.name]
    page = mlflow.artifacts.load_text(f"runs:/{result.run_id}/report.html")
    assert "Why this model?" in page
    assert "picture_failed" not in [notice.code for notice in result.warnings]


@pytest.mark.parametrize("case", DRAWN[:-1], ids=lambda case: case.name)
def test_every_problem_is_answered_by_the_app_as_by_predict(case, with_pages):
    """But for `rates`, whose rows have a form that only it knows."""
    uri = with_pages[case.name].model_uri
    rows = case.served(case.new_in(LATER))
    tables = {"main": rows}
    tables |= {f"related {name}": own for name, own in case.related.get("related", {}).items()}
    files = {slot: ("a.csv", table.to_csv(index=False)) for slot, table in tables.items()}
    with serving_app(uri) as url:
        facts = requests.get(f"{url}/model").json()
        assert len(facts["about"]) > 2
        assert "Why this model?" in requests.get(f"{url}/report").text
        found = pd.read_csv(io.BytesIO(send_files(url, files, explain=1)["content"]))
        if facts["fields"]:
            typical = {field["name"]: field["value"] for field in facts["fields"]}
            assert requests.post(f"{url}/case", typical).json()["reasons"]
    top = "100%" if "as_of" in facts["options"] else None
    expected = trialbook.predict(uri, rows, explain=1, top=top, **case.related)
    assert list(found) == list(expected)
    assert_same(found["prediction"], expected["prediction"])


def test_an_estimator_with_weights_gets_a_verdict_on_rows_without_any(module_store):
    (case,) = [case for case in CASES if case.name == "a number"]
    table = case.until(MONTHS)
    auto = trialbook.AutoRegressor(families=["linear"], trials=1, experiment="auto")
    auto.fit(table[["a", "b"]], table["y"], sample_weight=1 + table.index % 3)
    changed = case.new_in(LATER, LATER)
    assert trialbook.evaluate(auto.model_uri_, changed, plots=False).verdict == "worse"
