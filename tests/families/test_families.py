"""What every family must do. A newly registered one is tested here with no further work."""

import numpy as np
import optuna
import pytest
from sklearn.metrics import log_loss

from tests.support.fold_caches import fold_cache_of, mixed_table, refit, trial
from trialbook.errors import InputError
from trialbook.families.registry import FAMILIES, get_family
from trialbook.models.model import Model
from trialbook.models.saved import load_model, save_model
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Space

pytestmark = pytest.mark.parametrize("family", FAMILIES)

TABLES = {
    "two classes": mixed_table(classes=2),
    "three classes": mixed_table(),
    "a sparse category": mixed_table(rows=900, levels=90),
    "one feature": mixed_table()[["size [cm]", "label"]],
    "only a category": mixed_table()[["town", "label"]],
}


@pytest.fixture(scope="module", params=TABLES)
def fold_cache(request):
    return fold_cache_of(TABLES[request.param])


def test_it_learns_and_is_the_same_after_saving(family, fold_cache, tmp_path):
    fitted, table = refit(fold_cache, family), fold_cache.table
    labels, test = table.labels[fold_cache.split.test], fitted.scored.test
    np.testing.assert_allclose(test.sum(axis=1), 1)
    assert (test.argmax(axis=1) == labels).mean() > 1 / len(table.classes) + 0.1
    model = Model((fitted.member,), table.features, table.classes, "str", "label", table.header)
    save_model(model, tmp_path / "model")
    assert {file.suffix for file in (tmp_path / "model").iterdir()} <= {
        *(".json", ".npy", ".npz", ".bin")
    }
    again = load_model(tmp_path / "model").probabilities(table.frame.take(fold_cache.split.test))
    np.testing.assert_allclose(again, test, atol=1e-12)


def test_the_seed_settles_the_model(family):
    first, second = (refit(fold_cache_of(mixed_table(), cores), family) for cores in (1, 2))
    np.testing.assert_allclose(first.scored.test, second.scored.test, atol=1e-9)


def test_balanced_weights_find_more_of_a_rare_class(family):
    table = mixed_table(rows=1200, classes=2)
    table = table[(table["label"] == "class 0") | (table.index % 10 == 0)]
    fold_cache = fold_cache_of(table)
    # Leaves of one row are the same under any weights.
    smooth = {"min_samples_leaf": 10} if "min_samples_leaf" in get_family(family).parameters else {}
    found = [
        refit(fold_cache, family, class_weight=weight, **smooth).scored.test.argmax(axis=1).sum()
        for weight in ("none", "balanced")
    ]
    assert found[1] > found[0]


def test_a_class_of_one_row_keeps_its_column(family):
    table = mixed_table(rows=90)
    table.loc[0, "label"] = "lone"
    fold_cache, chosen = fold_cache_of(table, folds=3), get_family(family)
    params = chosen.complete(chosen.search_defaults(fold_cache.shape, {}))
    record, held = trial(fold_cache, family, params)
    assert record.state == "complete", record.reason
    labels, probabilities = held.pooled()
    assert probabilities.shape[1] == 4
    assert log_loss(labels, probabilities) < np.log(4)


def test_first_trials_lie_in_the_space(family, fold_cache):
    space = Space.of_family(get_family(family), fold_cache.shape, {}, ())
    assert space.first_trials
    for setting in space.first_trials:
        asked = optuna.create_study(sampler=TrialSampler(0, 0, setting, {})).ask()
        space.params(asked)
        assert asked.params == setting


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_corner_of_the_space_can_be_fitted(family):
    fold_cache, chosen = fold_cache_of(mixed_table(rows=60)), get_family(family)
    ranges = chosen.space(fold_cache.shape, {})
    for end in (0, -1):
        params = {name: (r.choices or (r.low, r.high))[end] for name, r in ranges.items()}
        assert np.isfinite(refit(fold_cache, family, **params).scored.test).all()


def test_a_misspelt_parameter_is_refused_with_the_right_name(family):
    chosen = get_family(family)
    with pytest.raises(InputError, match=r"no parameter 'class_wieght'.*class_weight"):
        fold_cache_of().check(chosen, chosen.complete(chosen.parse({"class_wieght": "balanced"})))


def test_a_value_out_of_range_is_refused_with_the_rule(family):
    chosen = get_family(family)
    for name in chosen.parameters:
        for value in ("-1", "nan", "many"):
            with pytest.raises(InputError, match=f"{name}={value} is not allowed. Give "):
                chosen.parse({name: value})
