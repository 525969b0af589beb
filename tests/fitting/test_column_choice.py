"""--max-columns judges columns by the question that the split asks."""

import numpy as np
import pandas as pd
import pytest

from tests.support.fitting import context_of


def visits(seed):
    """A patient's height tells the patient, and so the label. It says nothing of a new one."""
    random = np.random.default_rng(seed)
    patient = np.arange(25).repeat(24)
    sign = random.normal(size=600)
    outcome = 2 * random.normal(size=25)[patient] + sign
    height = random.normal(170, 10, 25)[patient]
    return pd.DataFrame({"patient": patient, "height": height, "sign": sign, "outcome": outcome})


def names(columns):
    return [column.name for column in columns]


@pytest.mark.parametrize("seed", range(3))
def test_a_column_that_only_tells_the_group_is_dropped_where_groups_are_new(seed):
    by_group = context_of(visits(seed), group="patient", max_columns=1)
    assert names(by_group.features()) == names(by_group.features(fold=0)) == ["sign"]
    at_random = context_of(visits(seed), drop="patient", split="random", max_columns=1)
    assert names(at_random.features()) == ["height"]


def test_a_folds_choice_never_sees_its_held_rows(monkeypatch):
    context = context_of(
        visits(0).assign(day=range(600)), target="outcome", time="day", max_columns=1
    )
    seen = []
    prepare = context.prepare

    def watched(rows, *rest):
        seen.extend(np.concatenate(rows))
        return prepare(rows, *rest)

    monkeypatch.setattr(context, "prepare", watched)
    for fold, (fitted, _) in enumerate(context.folds.rows):
        seen.clear()
        assert len(context.features(fold)) == 1
        assert set(seen) == set(fitted)
