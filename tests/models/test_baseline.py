import numpy as np
import pytest

from tests.models.benches import bench_of, mixed_table, refit


def test_the_baseline_predicts_the_training_shares_and_prepares_no_column():
    bench = bench_of(mixed_table())
    member = refit(bench, "baseline").member
    frame, labels = bench.table.frame, bench.table.labels[bench.split.train]
    shares = np.bincount(labels) / len(labels)
    assert member.probabilities(frame) == pytest.approx(np.tile(shares, (len(frame), 1)))
    assert member.preparation.transform(frame).shape == (len(frame), 0)
