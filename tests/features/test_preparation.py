import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support.fitting import context_of, mixed_table
from trialbook.errors import InputError
from trialbook.features.encoder import Encoding

NUMBERS = ["size [cm]", "weight", "noise"]


def test_each_fold_is_imputed_and_scaled_by_its_own_fitted_rows():
    context = context_of(mixed_table())
    frame = context.table.frame[NUMBERS]
    for index, (fitted, held) in enumerate(context.folds.rows):
        theirs = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        fold = context.fold(index, Encoding(), None)
        np.testing.assert_allclose(fold.x[:, :3], theirs.fit_transform(frame.take(fitted)))
        np.testing.assert_allclose(fold.held_x[:, :3], theirs.transform(frame.take(held)))


def test_a_level_that_only_held_rows_have_gets_no_column():
    table = mixed_table()
    table.loc[0, "town"] = "Oslo"
    context = context_of(table)
    rows = (np.arange(1, 300), np.arange(1))
    scaled, native = (context.prepare(rows, Encoding(kind)) for kind in ("scaled", "native"))
    assert "town = Oslo" not in scaled.preparation.names
    assert "town = (missing)" in scaled.preparation.names
    assert not scaled.held_x[0, 3:].any()
    assert np.isnan(native.held_x[0, 3])


def test_ten_thousand_levels_stay_sparse():
    context = context_of(mixed_table(rows=40_000, levels=10_000))
    x = context.fold(0, Encoding(), None).x
    assert sparse.issparse(x)
    assert x.shape[1] > 5000
    assert x.nnz <= 4 * x.shape[0]


def test_products_are_named_after_the_users_columns():
    fold = context_of(mixed_table()[["weight", "noise", "label"]]).fold(0, Encoding(degree=2), None)
    assert fold.preparation.names == ["weight", "noise", "weight^2", "weight × noise", "noise^2"]
    product = fold.x[:, 0] * fold.x[:, 1]
    np.testing.assert_allclose(fold.x[:, 3], (product - product.mean()) / product.std())


def test_a_date_becomes_the_parts_of_it_that_vary():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300) % 100 * 7, "D")
    table = mixed_table()[["label"]].assign(day=days)
    fold = context_of(table, target="label").fold(0, Encoding("native"), None)
    assert fold.preparation.names == ["day (days since 1970)", "day (month)", "day (day of month)"]


def test_too_large_an_expansion_is_refused():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 40))).assign(label=[0, 1] * 30)
    with pytest.raises(InputError, match="degree=4 would turn 40 number columns into 135,750"):
        context_of(table).fold(0, Encoding(degree=4), None)
