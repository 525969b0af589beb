"""Contributions, against Shapley values worked out over every coalition."""

import math
from itertools import combinations

import numpy as np
import pytest

from benchmarks.simulations.churn import houses
from tests.support.fitting import mixed_table, numeric_table, trained
from trialbook.data.rows import TypedRows
from trialbook.inspection.shapley import contributions
from trialbook.models.profile import made_up_rows


def exact_values(model, row, background):
    """(outputs, columns). A coalition's worth is the mean answer with its columns from the row."""
    names = list(row.columns)

    def worth(coalition):
        own = row.take(np.zeros(len(background), int)).columns
        mixed = background.columns | {name: own[name] for name in coalition}
        return model.outputs(TypedRows(mixed, len(background))).mean(axis=0)

    def value(name):
        rest = [other for other in names if other != name]
        return sum(
            (worth((*coalition, name)) - worth(coalition)) / len(names) / math.comb(len(rest), size)
            for size in range(len(names))
            for coalition in combinations(rest, size)
        )

    return np.transpose([value(name) for name in names])


@pytest.mark.parametrize(
    ("family", "table"),
    [("forest", mixed_table(classes=2)), ("svm", mixed_table()), ("mlp", numeric_table())],
)
def test_the_general_method_approaches_exact_shapley_values(family, table):
    evaluated = trained(table.assign(more=table["noise"][::-1].to_numpy()), family, target="label")
    model, rows = evaluated.model, evaluated.table.rows.take(evaluated.split.test[:4])
    background = made_up_rows(model.columns, model.profile, 600)
    exact = [exact_values(model, rows.take(np.array([at])), background) for at in range(len(rows))]
    for draws, share in ((None, 0.3), (600, 0.06)):
        ((values, _),) = contributions(model, rows, draws)
        assert np.abs(values - exact).mean() < share * np.abs(exact).mean()


def test_a_row_alone_gets_the_values_that_it_has_among_many():
    evaluated = trained(mixed_table(), "svm", target="label")
    model, rows = evaluated.model, evaluated.table.rows
    ((among_many, _),) = contributions(model, rows)
    ((alone, _),) = contributions(model, rows.take(np.array([7])))
    assert alone[0] == pytest.approx(among_many[7], abs=1e-6)


def test_a_linear_models_values_are_its_weights_times_the_distance_from_a_typical_row():
    evaluated = trained(houses(), "linear")
    model, rows = evaluated.model, evaluated.table.rows.take(evaluated.split.test[:5])
    ((values, _),) = contributions(model, rows)
    background = made_up_rows(model.columns, model.profile, 100)
    exact = [exact_values(model, rows.take(np.array([at])), background) for at in range(len(rows))]
    np.testing.assert_allclose(values, exact, rtol=1e-4)


def test_a_boosters_values_are_xgboosts_own():
    evaluated = trained(houses(), "xgboost", {"rounds": 10})
    (member,), rows = evaluated.model.members, evaluated.table.rows.take(evaluated.split.test)
    matrix = member.predictor.matrix(member.preparation.transform(rows))
    theirs = member.native.predict(matrix, pred_contribs=True)[:, :-1] * member.target.scale
    ((values, _),) = contributions(evaluated.model, rows)
    np.testing.assert_allclose(values[:, 0], theirs, rtol=1e-3, atol=1)
