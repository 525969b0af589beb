import numpy as np
import pytest

from tests.support.fitting import context_of, mixed_table, refit
from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import evaluate_fits
from trialbook.fitting.dataset import prepare_dataset
from trialbook.models.saved import save_model
from trialbook.settings import Settings
from trialbook.tasks.classification.decision import ClassDecision
from trialbook.tracking.opening import open_model


@pytest.fixture(scope="module")
def model():
    """A blend with two members of one family."""
    context = context_of(mixed_table(levels=5))
    fits = [refit(context, "xgboost", rounds=rounds) for rounds in (2, 9)]
    fits += [refit(context, "forest", n_estimators=3), refit(context, "logistic")]
    dataset = prepare_dataset(mixed_table(levels=5), Settings())
    return evaluate_fits(dataset, "blend", [(fit, 0.25) for fit in fits], ClassDecision()).model


def test_two_members_of_one_family_keep_their_own_files(model, tmp_path):
    save_model(model, tmp_path / "model")
    again = open_model(tmp_path / "model")
    np.testing.assert_allclose(*(each.predict_proba(mixed_table()) for each in (again, model)))


@pytest.mark.parametrize(
    "damage",
    [lambda old: old[:-8] + bytes([255] * 8), lambda old: old[: len(old) // 2], lambda old: b""],
    ids=["overwritten", "cut", "emptied"],
)
def test_damage_to_any_file_is_noticed(model, tmp_path, damage):
    save_model(model, tmp_path / "model")
    files = list((tmp_path / "model").iterdir())
    assert {file.suffix for file in files} == {".json", ".npy", ".npz", ".bin"}
    for file in files:
        whole = file.read_bytes()
        file.write_bytes(damage(whole))
        with pytest.raises(InputError, match="is damaged"):
            open_model(tmp_path / "model")
        file.write_bytes(whole)
