import json

import numpy as np
import pytest
import xgboost as xgb
from sklearn.metrics import log_loss

from tests.support.fitting import complete, context_of, mixed_table, refit
from trialbook.errors import InputError
from trialbook.families.registry import get_family

XGBOOST = get_family("xgboost")


@pytest.fixture(scope="module")
def context():
    return context_of(mixed_table())


@pytest.mark.parametrize("booster", ["gbtree", "dart", "gblinear"])
def test_each_booster_has_a_loss_for_every_round(context, booster):
    context.check(XGBOOST, complete("xgboost", {"booster": booster}))
    fitted = refit(context, "xgboost", booster=booster, rounds=8)
    curves, labels = fitted.fit.curves, context.table.labels
    config = json.loads(fitted.fit.predictor.native.save_config())
    # Newer versions of XGBoost make dart a part of gbtree.
    name = config["learner"]["gradient_booster"]["name"]
    assert name in (booster, booster.replace("dart", "gbtree"))
    assert list(curves["train_loss"]) == list(curves["eval_loss"]) == list(range(8))
    assert curves["train_loss"][7] < curves["train_loss"][0]
    expected = log_loss(labels[context.split.test], fitted.test_outputs)
    assert curves["eval_loss"][7] == pytest.approx(expected, rel=1e-5)


def test_missing_values_and_non_ascii_categories_reach_the_trees():
    table = mixed_table(rows=400)
    table["label"] = np.where(table["weight"].isna() | (table["town"] == "München"), "yes", "no")
    context = context_of(table)
    predicted = refit(context, "xgboost", max_depth=2, rounds=10).test_outputs.argmax(axis=1)
    assert predicted.tolist() == context.table.labels[context.split.test].tolist()


def test_any_booster_parameter_takes_effect(context):
    fitted = refit(context, "xgboost", rounds=2, max_leaves="2", grow_policy="lossguide")
    assert {tree.count("leaf") for tree in fitted.fit.predictor.native.get_dump()} == {2}


def test_scikit_learns_spellings_are_the_same_parameters():
    parsed = XGBOOST.parse({"learning_rate": "0.1", "n_estimators": 5, "reg_lambda": "2"})
    assert parsed == {"eta": 0.1, "rounds": 5, "lambda": 2}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"subsampel": 0.5}, "no parameter 'subsampel'.*subsample"),
        ({"subsample": 2}, "XGBoost refuses.*subsample"),
        ({"booster": "gblinear", "subsample": 0.5}, "no parameter 'subsample' for the gblinear"),
        ({"booster": "gblinear", "max_depth": 3}, "no parameter 'max_depth' for the gblinear"),
        ({"scale_pos_weight": 3}, "is for a target of two classes"),
        ({"booster": "forest"}, "XGBoost refuses"),
        ({"eta": 0.1, "learning_rate": 0.2}, "given twice"),
        ({"device": "cuda"}, "use --device"),
    ],
)
def test_bad_parameters_are_refused(context, params, message):
    with pytest.raises(InputError, match=message):
        context.check(XGBOOST, complete("xgboost", params))


def test_the_cpu_wheel_refuses_a_gpu(monkeypatch):
    monkeypatch.setattr(xgb, "build_info", lambda: {"USE_CUDA": False})
    with pytest.raises(InputError, match="CPU-only one is installed"):
        XGBOOST.check_device("cuda")


def test_xgboosts_silent_fallback_to_the_cpu_is_refused(monkeypatch):
    monkeypatch.setattr(xgb, "build_info", lambda: {"USE_CUDA": True})
    with pytest.raises(InputError, match="no such usable GPU"):
        XGBOOST.check_device("cuda:99")
