"""The folds' predictions, beside scikit-learn's on the same folds."""

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import cross_val_predict

from tests.support.fitting import context_of, trial
from trialbook.features.encoder import Encoding
from trialbook.fitting.fold_cache import FoldCache


def test_each_held_row_is_predicted_from_the_other_folds_by_their_weights():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(1, 9, (1500, 3)), columns=["x", "weight", "y"])
    context = context_of(table, weight="weight", split="random")
    _, held = trial(context, "baseline", {"strategy": "mean"})

    training = table.iloc[np.sort(context.split.train)]
    place = training.index.get_indexer
    folds = [(place(fitted), place(scored)) for fitted, scored in context.folds.rows]
    weights = {"sample_weight": training["weight"]}
    expected = cross_val_predict(
        DummyRegressor(), training, training["y"], cv=folds, params=weights
    )
    for outputs, (_, scored) in zip(held.outputs, folds, strict=True):
        np.testing.assert_allclose(outputs[:, 0], expected[scored])


def test_a_fold_is_prepared_once_until_two_other_sizes_have_been_asked_for():
    cache = FoldCache()
    prepared = []
    for rows in (100, 100, 200, 100, 300, 400, 100):
        cache.get(0, Encoding("native"), rows, lambda rows=rows: prepared.append(rows))
    assert prepared == [100, 200, 300, 400, 100]
