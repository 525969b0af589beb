"""An exported file is held to `predict` on real rows, beside its own check on made-up ones."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import trialbook
from tests.conftest import ROOT
from trialbook.errors import InputError
from trialbook.exporting.description import answers
from trialbook.families.registry import FAMILIES

pytestmark = pytest.mark.usefixtures("module_store")

QUICK = {"target": "outcome", "plots": False, "split": "random"}
FEW_ROUNDS = {"rounds": 15}
CASES = [
    ("logistic", "several", {"strategy": "ovr", "category_encoding": "pairs"}),
    ("logistic", "several", {"strategy": "ovo", "number_encoding": "piecewise"}),
    ("logistic", "two", {"degree": 2, "cost": "fn=5,fp=1"}),
    ("gd", "several", {"coverage": 0.9}),
    ("linear", "number", {"target_transform": "log", "coverage": 0.8}),
    ("xgboost", "two", FEW_ROUNDS | {"metric": "f1"}),
    ("xgboost", "several", FEW_ROUNDS | {"booster": "dart", "rate_drop": 0.3}),
    ("xgboost", "number", FEW_ROUNDS | {"category_encoding": "target", "loss": "tweedie"}),
    ("lightgbm", "two", FEW_ROUNDS | {"generated_columns": "arithmetic"}),
    ("linear", "number", {"monotone": {"size": 1, "member": 1}, "quantile": 0.8}),
    ("xgboost", "two", FEW_ROUNDS | {"booster": "gblinear"}),
    ("lightgbm", "several", FEW_ROUNDS | {"min_data_per_group": 5}),
    (
        "lightgbm",
        "number",
        FEW_ROUNDS | {"coverage": 0.9, "loss": "poisson", "monotone": {"size": 1}},
    ),
    ("forest", "several", {"n_estimators": 10, "sharpness": 2}),
    ("forest", "number", {"n_estimators": 10, "params": {"kind": "random_forest"}}),
    ("mlp", "several", {"epochs": 5}),
    ("mlp", "number", {"epochs": 5}),
    ("svm", "several", {}),
    ("svm", "number", {}),
    ("svm", "several", {"kernel": "laplace", "rescalings": 2}),
    ("svm", "number", {"rescalings": 1}),
    ("scorecard", "several", {}),
    ("scorecard", "number", {"monotone": {"member": 1}}),
    ("catboost", "several", FEW_ROUNDS),
    ("catboost", "two", FEW_ROUNDS),
    ("catboost", "number", FEW_ROUNDS),
]


def as_inputs(rows, kinds):
    """Make the inputs as the manual tells a caller to."""
    inputs = {}
    for name, kind in kinds.items():
        if kind == "date":
            inputs[name] = (rows[name] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        elif kind == "number":
            inputs[name] = rows[name].to_numpy(float)
        else:
            inputs[name] = rows[name].fillna("").to_numpy(object)
    return inputs


@pytest.fixture
def assert_answers_alike(runtimes, tmp_path):
    def check(model_uri, rows):
        file = tmp_path / "model.onnx"
        exported = trialbook.export(model_uri, file)
        onnx.checker.check_model(file, full_check=True)
        expected = trialbook.predict(model_uri, rows)
        for run in runtimes:
            found = run(file.read_bytes(), as_inputs(rows, exported.inputs))
            assert_same(found, expected, exported)

    return check


def assert_same(found, expected, exported):
    if not exported.classes:
        names = [name for name in expected if name.startswith("prediction")]
        assert names == exported.outputs
        for name in names:
            np.testing.assert_allclose(found[name], expected[name], atol=1e-5)
        return
    np.testing.assert_allclose(
        found["probabilities"], expected.filter(like="probability_"), atol=1e-5
    )
    assert found["prediction"].tolist() == expected["prediction"].tolist()
    if "prediction_set" in expected:
        sets = ["|".join(np.array(exported.classes)[row]) for row in found["prediction_set"]]
        assert sets == expected["prediction_set"].tolist()


def test_the_oldest_runtime_is_the_one_that_the_manual_promises(oldest_runtime):
    if not oldest_runtime and not os.environ.get("CI"):
        pytest.skip("`make test` installs the oldest ONNX Runtime")
    version = oldest_runtime.call("onnxruntime:get_version_string").removesuffix(".0")
    manual = " ".join((ROOT / "docs" / "export.md").read_text("utf-8").split())
    assert f"ONNX Runtime {version} or later" in manual


def test_every_family_has_a_case():
    assert {family for family, _, _ in CASES} == set(FAMILIES)


@pytest.mark.parametrize(("family", "target", "options"), CASES)
def test_a_familys_file_answers_as_predict_does(
    orders, assert_answers_alike, family, target, options
):
    if family == "catboost":
        pytest.importorskip("catboost", reason="it is tested in a pass of its own")
    trained = trialbook.train(family, orders[target], **QUICK, **options)
    assert_answers_alike(trained.model_uri, orders[target])


@pytest.mark.filterwarnings(r"ignore:\[(new_gaps|unseen)")
@pytest.mark.parametrize("grades", [[1.0, 2.0, 3.5], ["1.0", "2.0", "Nan"], ["1", "1.0", "007"]])
def test_categories_are_listed_and_a_number_is_taken_with_or_without_its_point(grades, tmp_path):
    rows = pd.DataFrame({"grade": grades * 30, "outcome": [10.0, 20.0, 60.0] * 30})
    rows["outcome"] += np.random.default_rng(0).normal(0, 0.1, len(rows))
    options = {"kind": {"grade": "category"}, "task": "regression"}
    trained = trialbook.train("linear", rows, **options, **QUICK)
    session = onnxruntime.InferenceSession(
        trialbook.export(trained.model_uri, tmp_path / "model.onnx").file
    )

    def predicted(values):
        return session.run(["prediction"], {"grade": np.array(values, object)})[0]

    assert predicted(list(map(str, grades))) == pytest.approx([10, 20, 60], abs=2)
    listed = json.loads(session.get_modelmeta().custom_metadata_map["categories"])
    assert sorted(predicted(listed["grade"])) == pytest.approx([10, 20, 60], abs=2)
    others = ["1", "2", "2.0", "7", "7.0", "nan", "4.0"]
    expected = trialbook.predict(trained.model_uri, pd.DataFrame({"grade": others}))
    assert predicted(others) == pytest.approx(expected["prediction"].tolist(), abs=1e-5)


@pytest.fixture(scope="module")
def compared(module_store, orders):
    families = ["logistic", "lightgbm", "xgboost"]
    result = trialbook.compare(
        orders["two"], families=families, trials=1, folds=2, coverage=0.9, **QUICK
    )
    return {row["family"]: row["model_uri"] for row in result.leaderboard}


@pytest.mark.parametrize("family", ["blend", "baseline"])
def test_a_comparisons_models_are_exported(orders, compared, assert_answers_alike, family):
    assert_answers_alike(compared[family], orders["two"])


def test_members_read_each_category_once(compared, tmp_path):
    trialbook.export(compared["blend"], tmp_path / "model.onnx")
    nodes = onnx.load(tmp_path / "model.onnx").graph.node
    assert sum("city" in node.input for node in nodes) == 1


def test_a_file_that_answers_otherwise_is_not_written(orders, tmp_path, monkeypatch):
    trained = trialbook.train("linear", orders["number"], **QUICK)
    monkeypatch.setattr(answers, "_floored", lambda decision, values: values + 0.01)
    with pytest.raises(InputError, match=r"not written.*prediction differs"):
        trialbook.export(trained.model_uri, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_what_onnx_cannot_carry_is_refused_by_name(orders, tmp_path):
    rows = orders["two"]
    own = trialbook.train(LogisticRegression(), rows[["city", "outcome"]], **QUICK)
    with pytest.raises(InputError, match="your own estimator, LogisticRegression"):
        trialbook.export(own.model_uri, tmp_path / "model.onnx")
    words = np.where(rows["outcome"], "a fine and quick order number ", "a late and bad order ")
    rows = rows.assign(remark=words + rows.index.astype(str))
    with_text = trialbook.train("logistic", rows, kind={"remark": "text"}, **QUICK)
    with pytest.raises(InputError, match=r"'remark' as words.*--drop"):
        trialbook.export(with_text.model_uri, tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("file", "message"), [("model.csv", "such as model.onnx"), ("no/model.onnx", "no folder")]
)
def test_a_bad_destination_is_refused(file, message):
    with pytest.raises(InputError, match=message):
        trialbook.export("models:/any/1", file)


def test_node_gives_the_same_answers(orders, compared, tmp_path):
    if not shutil.which("npm") and not os.environ.get("CI"):
        pytest.skip("Node.js is not installed")
    for name in ("package.json", "predict.mjs"):
        shutil.copy(Path(__file__).with_name("node") / name, tmp_path)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=tmp_path, check=True)
    exported = trialbook.export(compared["blend"], tmp_path / "model.onnx")
    rows = orders["two"]
    columns = pd.DataFrame(as_inputs(rows, exported.inputs))
    printed = subprocess.run(
        ["node", "predict.mjs", "model.onnx"],
        input=json.dumps(columns.astype(object).where(columns.notna(), None).to_dict("list")),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    found = json.loads(printed.stdout)
    expected = trialbook.predict(compared["blend"], rows)
    probabilities = expected.filter(like="probability_").to_numpy().ravel()
    np.testing.assert_allclose(found["probabilities"], probabilities, atol=1e-5)
    assert found["prediction"] == expected["prediction"].tolist()
