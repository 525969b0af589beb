import json

import numpy as np
import pytest

from tests.support.fitting import complete, context_of, mixed_table, refit, trial
from trialbook.errors import InputError
from trialbook.families.parameters import AUTO
from trialbook.families.registry import get_family
from trialbook.families.xgboost_booster import BoosterPredictor


@pytest.fixture(scope="module")
def contexts():
    try:
        get_family("xgboost").check_device("cuda")
    except InputError:
        pytest.skip("XGBoost has no usable GPU here")
    return [context_of(mixed_table(5000), device=device) for device in ("cuda", "cpu")]


def test_a_trial_scores_as_on_the_cpu(contexts):
    params = complete("xgboost", {"max_depth": 3}) | {"rounds": AUTO}
    on_gpu, on_cpu = (trial(context, "xgboost", params)[0] for context in contexts)
    assert on_gpu.state == "complete", on_gpu.reason
    assert on_gpu.score == pytest.approx(on_cpu.score, rel=0.01)


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
def test_the_model_then_predicts_on_the_cpu(contexts, booster):
    on_gpu, on_cpu = (
        refit(b, "xgboost", rounds=10, max_depth=3, booster=booster) for b in contexts
    )
    for predictor in (on_gpu.fit.predictor, BoosterPredictor(**on_gpu.fit.predictor.state())):
        config = json.loads(predictor.native.save_config())
        assert config["learner"]["generic_param"]["device"] == "cpu"
    assert np.abs(on_gpu.test_outputs - on_cpu.test_outputs).mean() < 0.02
