"""For --max-columns: which columns to keep, judged only on the rows that a model is fitted on.

Boosted trees are fitted again and again, each time without the columns that gained least. Of two
columns that say the same, both gain little until one is gone, which a single ranking would miss.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from trialbook.data.table import Column
from trialbook.families.boosting import BoostedPredictor
from trialbook.families.fold_data import FoldData
from trialbook.families.registry import get_family
from trialbook.families.resources import Resources
from trialbook.features.encoder import Encoding

RANKING_ROWS = 10_000
RANKING_ENCODING = Encoding("native", categories="target")

_RANKING_MODEL = {
    "eta": 0.15,
    "rounds": 50,
    "num_leaves": 15,
    "min_child_samples": 10,
    "max_bin": 31,  # with many bins, noise in a measurement gains more than a telling category
    "colsample_bytree": 0.8,
}
_MOST_KEPT_MULTIPLE = 4  # of the wanted number, after the first fit
_EXCESS_KEPT = 0.6  # of the columns beyond the wanted number, after each fit


def choose_columns(
    columns: Sequence[Column],
    count: int,
    prepare: Callable[[Sequence[Column]], FoldData],
    task: str,
    seed: int,
) -> tuple[Column, ...]:
    """Keep `count` of the columns, in their order. `prepare` encodes the rows with some of them."""
    family = get_family("lightgbm", task)
    params = family.complete(_RANKING_MODEL)
    while len(columns) > count:
        data = prepare(columns)
        gains: Counter[str] = Counter()
        if not data.target.is_constant:
            gains = _gains(data, family.fit(data, params, Resources(seed), watch=False).predictor)
        kept = min(count + int(_EXCESS_KEPT * (len(columns) - count)), _MOST_KEPT_MULTIPLE * count)
        best = sorted(columns, key=lambda column: -gains[column.name])[:kept]
        columns = [column for column in columns if column in best]
    return tuple(columns)


def _gains(data: FoldData, predictor: object) -> Counter[str]:
    """Sum the features' gains by the user's columns that they are made of."""
    assert isinstance(predictor, BoostedPredictor)
    features = data.preparation.features
    gains: Counter[str] = Counter()
    for feature, gain in zip(features, predictor.gains(len(features))[0], strict=True):
        for name in feature.columns:
            gains[name] += gain / len(feature.columns)
    return gains
