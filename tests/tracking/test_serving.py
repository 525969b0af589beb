"""A request gets the right answer, or is refused."""

import json

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server
from mlflow.types import ParamSpec

import trialbook
from trialbook.tracking.opening import open_model

WORTH = {"1.1": 0, "1.10": 100, "beta": 50}
ADDED = {"None": 0, "brick": 10, "": 20}


@pytest.fixture(scope="module")
def result(module_store):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"release": random.choice(list(WORTH), 300), "facing": random.choice(list(ADDED), 300)}
    )
    worth = rows["release"].map(WORTH) + rows["facing"].map(ADDED) + random.normal(0, 0.1, 300)
    return trialbook.train("linear", rows.assign(worth=worth), plots=False, register="worth")


@pytest.fixture(scope="module")
def post(result):
    """This is the server's own handling of a request, without the socket."""
    model = mlflow.pyfunc.load_model(result.model_uri)

    def answers(body):
        kind = "text/csv" if isinstance(body, str) else "application/json"
        text = body if isinstance(body, str) else json.dumps(body)
        reply = scoring_server.invocations(text, kind, model, None)
        return [row["prediction"] for row in json.loads(reply.response)["predictions"]]

    return answers


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("1.10,brick", "could be '1.1"), ("beta,None\nbeta,brick", "could be the value 'None'")],
)
def test_a_value_that_csv_has_blurred_is_refused(post, rows, cause):
    with pytest.raises(MlflowException, match=cause) as refusal:
        post(f"release,facing\n{rows}\n")
    assert refusal.value.get_http_status_code() == 400


def test_a_value_that_arrives_whole_gets_its_answer(post):
    assert post("release,facing\n1.10,brick\nbeta,brick\n") == pytest.approx([110, 60], abs=2)
    for facing, expected in [("None", 100), (None, 120), ("", 120)]:
        record = {"release": "1.10", "facing": facing}
        for form in ("dataframe_records", "inputs", "instances"):
            assert post({form: [record]}) == pytest.approx([expected], abs=2)


@pytest.mark.parametrize("top", ["1", "30%", "0.3"])
def test_top_is_a_count_or_a_share(post, top):
    records = [{"release": release, "facing": "brick"} for release in WORTH]
    found = post({"dataframe_records": records, "params": {"top": top}})
    assert found == pytest.approx([110], abs=2)


def test_loading_a_model_leaves_mlflows_own_checks_as_they_are(result):
    mlflow.pyfunc.load_model(result.model_uri)
    with pytest.raises(mlflow.exceptions.MlflowException):
        ParamSpec.validate_param_spec(5, ParamSpec("top", "string", ""))


def test_the_signature_names_the_answers_for_spark_and_the_registry(result, module_store):
    outputs = mlflow.models.get_model_info(result.model_uri).signature.outputs
    assert outputs.to_dict() == [{"type": "double", "name": "prediction", "required": True}]
    logged = module_store.get_logged_model(result.model_uri.removeprefix("models:/"))
    assert json.loads(logged.tags["mlflow.modelVersions"]) == [{"name": "worth", "version": 1}]


def test_a_version_outlives_its_logged_model(module_store):
    result = trialbook.train("logistic", plots=False, register="iris")
    module_store.delete_logged_model(result.model_uri.removeprefix("models:/"))
    assert len(trialbook.predict("models:/iris/1", "iris")) == 150


def test_a_missing_system_library_is_named(tmp_path, monkeypatch):
    def load_model(*_):
        raise OSError("libgomp.so.1: cannot open shared object file: No such file or directory")

    monkeypatch.setattr("trialbook.tracking.opening.load_model", load_model)
    with pytest.raises(ValueError, match=r"needs the system's library libgomp\.so\.1.*libgomp1"):
        open_model(tmp_path)


def test_a_model_whose_files_cannot_be_logged_is_not_left_behind(module_store, monkeypatch):
    def refuse(*_):
        raise OSError("No space left on device")

    before = len(module_store.search_logged_models(["0"]))
    monkeypatch.setattr(mlflow.MlflowClient, "log_model_artifacts", refuse)
    with pytest.raises(ValueError, match="No space left"):
        trialbook.train("logistic", plots=False)
    assert len(module_store.search_logged_models(["0"])) == before
