import numpy as np
import pytest

from tests.support.fitting import context_of, mixed_table, refit


def test_the_baseline_predicts_the_training_shares_and_prepares_no_column():
    context = context_of(mixed_table())
    member = refit(context, "baseline").members[0]
    frame, labels = context.table.frame, context.table.labels[context.split.train]
    shares = np.bincount(labels) / len(labels)
    assert member.outputs(frame) == pytest.approx(np.tile(shares, (len(frame), 1)))
    assert member.preparation.transform(frame).shape == (len(frame), 0)
