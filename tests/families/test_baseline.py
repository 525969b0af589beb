import numpy as np
import pytest

from tests.support.fold_caches import fold_cache_of, mixed_table, refit


def test_the_baseline_predicts_the_training_shares_and_prepares_no_column():
    fold_cache = fold_cache_of(mixed_table())
    member = refit(fold_cache, "baseline").members[0]
    frame, labels = fold_cache.table.frame, fold_cache.table.labels[fold_cache.split.train]
    shares = np.bincount(labels) / len(labels)
    assert member.outputs(frame) == pytest.approx(np.tile(shares, (len(frame), 1)))
    assert member.preparation.transform(frame).shape == (len(frame), 0)
