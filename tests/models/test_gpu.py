import json

import numpy as np
import pytest

from tests.models.benches import bench_of, complete, mixed_table, refit, trial
from trialbook.models.booster import BoosterPredictor
from trialbook.models.parameters import AUTO
from trialbook.models.registry import get_family
from trialbook.problems import InputError


@pytest.fixture(scope="module")
def benches():
    try:
        get_family("xgboost").check_device("cuda")
    except InputError:
        pytest.skip("XGBoost has no usable GPU here")
    return [bench_of(mixed_table(5000), device=device) for device in ("cuda", "cpu")]


def test_a_trial_scores_as_on_the_cpu(benches):
    params = complete("xgboost", {"max_depth": 3}) | {"rounds": AUTO}
    on_gpu, on_cpu = (trial(bench, "xgboost", params)[0] for bench in benches)
    assert on_gpu.state == "complete", on_gpu.reason
    assert on_gpu.score == pytest.approx(on_cpu.score, rel=0.01)


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
def test_the_model_then_predicts_on_the_cpu(benches, booster):
    on_gpu, on_cpu = (refit(b, "xgboost", rounds=10, max_depth=3, booster=booster) for b in benches)
    for predictor in (on_gpu.fit.predictor, BoosterPredictor(**on_gpu.fit.predictor.state())):
        config = json.loads(predictor.booster.save_config())
        assert config["learner"]["generic_param"]["device"] == "cpu"
    assert np.abs(on_gpu.scored.test - on_cpu.scored.test).mean() < 0.02
