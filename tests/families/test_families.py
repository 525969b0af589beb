"""What every family must do, for each task. A newly registered one is tested here as it is."""

from dataclasses import replace
from functools import cache

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from tests.support.fitting import (
    CLASSIFIERS,
    REGRESSORS,
    context_of,
    mixed_table,
    numeric_table,
    refit,
    trained,
    trial,
)
from trialbook.data.split import Split
from trialbook.errors import InputError
from trialbook.families.registry import get_family
from trialbook.inspection.shapley import contributions
from trialbook.models.saved import load_model, save_model
from trialbook.tuning.sampler import TrialSampler
from trialbook.tuning.space import Other, Space

TABLES = {
    "two classes": mixed_table(classes=2),
    "three classes": mixed_table(),
    "a sparse category": mixed_table(rows=900, levels=90),
    "one feature": mixed_table()[["size [cm]", "label"]],
    "only a category": mixed_table()[["town", "label"]],
    "a number": numeric_table(),
    "a number, by a sparse category": numeric_table(rows=900, levels=90),
}


def on_tables(*names):
    pairs = [
        (family, name)
        for name in names or TABLES
        for family in (REGRESSORS if name.startswith("a number") else CLASSIFIERS)
    ]
    return pytest.mark.parametrize(("family", "table"), pairs)


classifiers = pytest.mark.parametrize("family", CLASSIFIERS)
both_tasks = on_tables("three classes", "a number")


@cache
def prepared(table):
    return context_of(TABLES[table])


@on_tables()
def test_it_learns_and_is_the_same_after_saving(family, table, tmp_path):
    evaluated = trained(TABLES[table], family)
    test, classes = evaluated.test, evaluated.table.classes
    if classes:
        np.testing.assert_allclose(test.outputs.sum(axis=1), 1)
        assert evaluated.metrics["test_accuracy"] > 1 / len(classes) + 0.1
    else:
        assert evaluated.metrics["test_r2"] > 0.25

    save_model(evaluated.model, tmp_path / "model")
    assert {file.suffix for file in (tmp_path / "model").iterdir()} <= {
        *(".json", ".npy", ".npz", ".bin")
    }
    again = load_model(tmp_path / "model").outputs(evaluated.table.frame.take(evaluated.split.test))
    np.testing.assert_allclose(again, test.outputs, atol=1e-12)


@both_tasks
def test_the_seed_settles_the_model(family, table):
    first, second = (refit(context_of(TABLES[table], cores), family) for cores in (1, 2))
    np.testing.assert_allclose(first.test_outputs, second.test_outputs, atol=1e-9)


@both_tasks
def test_the_model_that_is_refitted_is_the_model_that_was_scored(family, table):
    """Refitted on a fold's own rows, with what the folds settled, it gives that fold's answers."""
    context = prepared(table)
    space = Space.of_family(get_family(family, context.task.name), context.shape, {})
    record, held = trial(context, family, space.replay(first_setting(space)))
    one_fold = replace(context, split=Split(*context.folds.rows[0], ""))
    one_fold.prepare = context.prepare  # which tells a family how many training rows there are
    again = refit(one_fold, family, **record.params)
    np.testing.assert_allclose(again.test_outputs, held.outputs[0], rtol=1e-3, atol=1e-4)


def first_setting(space):
    study = optuna.create_study(sampler=TrialSampler(0, 0, space.first_trials[0], {}))
    space.params(asked := study.ask())
    return asked.params


@both_tasks
def test_rows_of_no_weight_do_not_mislead_it(family, table):
    rows = TABLES[table]
    wrong = pd.concat([rows, rows]).assign(label=rows["label"].min(), w=0.0)
    both = pd.concat([rows[:200].assign(w=1.0), wrong], ignore_index=True)
    options = {"target": "label", "test_data": rows[200:].assign(w=1.0)}
    weighed, misled = (
        trained(both, family, **options, **more) for more in ({"weight": "w"}, {"drop": "w"})
    )
    headline = f"test_{weighed.task.headline.name}"
    assert weighed.metrics[headline] > misled.metrics[headline] + 0.15


@both_tasks
def test_its_contributions_add_up_to_its_answers(family, table):
    evaluated = trained(TABLES[table], family)
    rows = evaluated.table.rows.take(evaluated.split.test[:20])
    ((values, base),) = contributions(evaluated.model, rows)
    np.testing.assert_allclose(values.sum(axis=2) + base, evaluated.test.outputs[:20], atol=1e-3)
    sizes = dict(zip(rows.columns, np.abs(values).mean(axis=(0, 1)), strict=True))
    assert sizes["size [cm]"] > 1.5 * sizes["noise"]


@pytest.mark.parametrize(
    "distort",
    [
        lambda x: x * 1e-8,
        lambda x: x * 10 + 1.7e9,
        lambda x: np.r_[999_999, x[1:]],
        lambda x: np.r_[1.7e308, -1.7e308, x[2:]],
        lambda x: np.r_[
            np.array(["9999-12-31"] * 4, "M8[s]"),
            np.datetime64("2024-06-01", "s") + (x[4:] * 30).astype("m8[D]"),
        ],
    ],
    ids=["tiny", "far from zero", "a placeholder", "near overflow", "placeholder dates"],
)
@classifiers
def test_no_scale_or_stray_cell_blinds_it(family, distort):
    x = np.random.default_rng(0).normal(size=300)
    rows = pd.DataFrame({"x": distort(x), "label": x > 0})
    assert trained(rows[:200], family, test_data=rows[200:]).metrics["test_accuracy"] > 0.9


@classifiers
def test_balanced_weights_find_more_of_a_rare_class(family):
    table = mixed_table(rows=1200, classes=2)
    table = table[(table["label"] == "class 0") | (table.index % 10 == 0)]
    context = context_of(table)
    # Leaves of one row are the same under any weights.
    smooth = {"min_samples_leaf": 10} if "min_samples_leaf" in get_family(family).parameters else {}
    found = [
        refit(context, family, class_weight=weight, **smooth).test_outputs.argmax(axis=1).sum()
        for weight in ("none", "balanced")
    ]
    assert found[1] > found[0]


@classifiers
def test_a_class_of_one_row_keeps_its_column(family):
    table = mixed_table(rows=90)
    table.loc[0, "label"] = "lone"
    context, chosen = context_of(table, folds=3), get_family(family)
    params = chosen.complete(chosen.search_defaults(context.shape, {}))
    record, held = trial(context, family, params)
    assert record.state == "complete", record.reason
    labels, probabilities, _ = held.pooled()
    assert probabilities.shape[1] == 4
    assert log_loss(labels, probabilities) < np.log(4)


@on_tables()
def test_first_trials_lie_in_the_space(family, table):
    context = prepared(table)
    space = Space.of_family(get_family(family, context.task.name), context.shape, {})
    assert space.first_trials
    for given in space.first_trials:
        setting = {name: value for name, value in given.items() if not isinstance(value, Other)}
        asked = optuna.create_study(sampler=TrialSampler(0, 0, setting, {})).ask()
        space.params(asked)
        assert {k: v for k, v in asked.params.items() if k not in space.encodings} == setting


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@both_tasks
def test_every_corner_of_the_space_can_be_fitted(family, table):
    context = context_of(TABLES[table][:60])
    chosen = get_family(family, context.task.name)
    ranges = chosen.space(context.shape, {}) | chosen.encodings(context.shape)
    if not context.task.classes:
        ranges.pop("class_weight", None)
    for end in (0, -1):
        params = {name: (r.choices or (r.low, r.high))[end] for name, r in ranges.items()}
        assert np.isfinite(refit(context, family, **params).test_outputs).all()


@classifiers
def test_a_misspelt_parameter_is_refused_with_the_right_name(family):
    chosen = get_family(family)
    with pytest.raises(InputError, match=r"no parameter 'class_wieght'.*class_weight"):
        context_of().check(chosen, chosen.complete(chosen.parse({"class_wieght": "balanced"})))


@both_tasks
def test_a_value_out_of_range_is_refused_with_the_rule(family, table):
    chosen = get_family(family, prepared(table).task.name)
    for name in chosen.parameters:
        for value in ("-1", "nan", "many"):
            with pytest.raises(InputError, match=f"{name}={value} is not allowed. Give "):
                chosen.parse({name: value})
