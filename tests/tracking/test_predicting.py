"""The same answers however the rows reach the model."""

import json
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.fitting import CLASSIFIERS
from tests.support.orders import CLASSES
from tests.support.serving import served_model
from tests.tracking.cases import CASES, ELSEWHERE, ROWS, assert_same_answers
from trialbook.models.saved import EXAMPLE_FILE


@pytest.mark.parametrize("family", [*CLASSIFIERS, "blend"])
def test_pyfunc_takes_rows_as_they_come(uris, family):
    model = mlflow.pyfunc.load_model(uris[family])
    for given, plain in CASES.values():
        answers = model.predict(given)
        assert list(answers) == ["prediction", *(f"probability_{label}" for label in CLASSES)]
        assert set(answers["prediction"]) <= set(CLASSES)
        assert np.allclose(answers.drop(columns="prediction").sum(axis=1), 1)
        assert_same_answers(answers, model.predict(plain))

    assert_same_answers(model.predict(ROWS[7:8]), model.predict(ROWS)[7:8])
    assert_same_answers(trialbook.predict(uris[family], ROWS), model.predict(ROWS))
    munich, elsewhere = (
        model.predict(rows)["probability_später"]
        for rows in (ROWS.assign(city="München"), ELSEWHERE)
    )
    assert munich.mean() > elsewhere.mean()
    with pytest.raises(ValueError, match="lack 'depot'"):
        model.predict(ROWS.drop(columns="depot"))


@pytest.mark.filterwarnings(r"ignore:\[(new_gaps|unseen_categories|shifted_)")
@pytest.mark.parametrize(("given", "plain"), CASES.values(), ids=CASES)
def test_a_file_is_read_by_the_training_kinds(uris, given, plain):
    given.to_csv("new.csv", index=False)
    found = trialbook.predict(uris["blend"], "new.csv")
    assert_same_answers(found, trialbook.predict(uris["blend"], plain))
    assert list(found)[: given.shape[1]] == list(given)


def test_pyfunc_takes_records_columns_and_arrays(uris):
    model, rows = mlflow.pyfunc.load_model(uris["blend"]), ROWS.drop(columns="outcome")
    for given in (rows.to_dict("records"), rows.to_dict("list"), rows.to_numpy()):
        assert_same_answers(model.predict(given), model.predict(rows))
    assert_same_answers(model.predict(rows.iloc[0].to_dict()), model.predict(rows[:1]))
    assert len(model.predict(rows[:0])) == 0


def test_a_frame_comes_back_as_it_was_given(uris):
    given = CASES["pandas' own types"][0]
    # A blank last row, and an index with repeats.
    given = given.reindex([*range(29), -1]).set_axis([f"row {n % 20}" for n in range(30)])
    found = trialbook.predict(uris["logistic"], given)
    pd.testing.assert_frame_equal(found[given.columns], given)
    assert found["prediction"].notna().all()


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_the_output_keeps_the_inputs_cells(uris, extension):
    ROWS.assign(note="=1+1").to_csv("new.csv", index=False)
    answers = trialbook.predict(uris["logistic"], "new.csv", output=f"out.{extension}")

    as_text = {"dtype": str, "keep_default_na": False}
    written = {
        "csv": lambda: pd.read_csv("out.csv", **as_text),
        "xlsx": lambda: pd.read_excel("out.xlsx", engine="openpyxl", **as_text),
        "parquet": lambda: pd.read_parquet("out.parquet"),
    }[extension]()
    assert_same_answers(written, answers)
    for name in ("depot", "outcome", "ordered"):
        assert written[name].tolist() == ROWS[name].tolist()
    assert set(written["note"]) == {"'=1+1" if extension == "csv" else "=1+1"}


def test_a_refusal_leaves_the_earlier_output(uris):
    Path("out.csv").write_text("earlier")
    with pytest.raises(ValueError, match="'price', row 1: 'dear' is not a number"):
        trialbook.predict(uris["logistic"], ROWS.assign(price="dear"), output="out.csv")
    assert Path("out.csv").read_text() == "earlier"


def test_earlier_predictions_are_not_overwritten(uris):
    first = trialbook.predict(uris["baseline"], ROWS)
    with pytest.warns(UserWarning, match="columns_renamed"):
        second = trialbook.predict(uris["logistic"], first)
    pd.testing.assert_frame_equal(second[first.columns], first)
    assert "prediction_new" in second


@pytest.mark.parametrize("labels", [[1, 2, 5], [False, True, True], [0.5, 1.5, 1.5]])
def test_labels_come_back_in_their_own_type(store, labels):
    rows = ROWS.assign(outcome=ROWS["outcome"].map(dict(zip(CLASSES, labels, strict=True))))
    found = trialbook.predict(trialbook.train("logistic", rows, plots=False).model_uri, rows)
    assert found["prediction"].dtype == rows["outcome"].dtype
    assert (found["prediction"] == rows["outcome"]).mean() > 0.5


@pytest.fixture
def server(uris, tmp_path):
    with served_model(Path(sys.executable).parent, uris["blend"], tmp_path) as post:
        yield post


def test_a_real_server_answers_json_and_csv(uris, server):
    model = mlflow.pyfunc.load_model(uris["blend"])
    for given, plain in CASES.values():
        bodies = [(given.to_csv(index=False), "text/csv")]
        for orient in ("records", "split"):
            rows = json.loads(given.to_json(orient=orient, date_format="iso"))
            bodies.append((json.dumps({f"dataframe_{orient}": rows}), "application/json"))
        for body in bodies:
            reply = server(*body)
            assert reply.ok, reply.text
            assert_same_answers(pd.DataFrame(reply.json()["predictions"]), model.predict(plain))

    example = Path(
        mlflow.artifacts.download_artifacts(uris["blend"], dst_path="copy"), EXAMPLE_FILE
    )
    request = json.loads(example.read_text()) | {"params": {"explain": 1}}
    assert "reason_1" in server(json.dumps(request), "application/json").json()["predictions"][0]
    request["dataframe_records"][0]["city"] = {"a": 1}
    assert server(json.dumps(request), "application/json").status_code == 400

    reply = server(ROWS.drop(columns="depot").to_csv(index=False), "text/csv")
    assert reply.status_code == 400
    assert "lack 'depot'" in reply.json()["message"]
