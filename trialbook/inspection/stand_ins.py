"""The columns from which a protected one's groups can be told, though the model never sees it.

A scorecard learns the groups from half of the rows, and is scored by its ROC AUC on the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from trialbook.data.rows import Categories, as_floats
from trialbook.data.split import subsample
from trialbook.families.backfitting import Aim, CategoryTerm, NumberTerm, Term, backfit
from trialbook.families.resources import Resources
from trialbook.fitting.dataset import Dataset
from trialbook.inspection.segments import segments_of

_ROWS = 6000
_FEWEST_ROWS = 10  # of a group, in each half
_LEAST_AUC = 0.65  # below which a column is too weak a hint to be named
_LEVEL = 0.05
_MOST_BINS = 12


@dataclass(frozen=True)
class StandIn:
    column: str
    group: str  # that it tells from the others best
    roc_auc: float


def stand_ins_of(
    protected: str, features: Sequence[str], dataset: Dataset, most_groups: int
) -> tuple[list[StandIn], float | None]:
    """Give those that do it clearly by themselves, and the ROC AUC of all features together."""
    split = dataset.split
    rows = subsample(split.train, _ROWS)
    units = rows if split.dependent is None else split.dependent[rows]
    is_fitted = np.random.default_rng(0).random(units.max() + 1)[units] < 0.5
    groups = {}
    for value, places in segments_of(dataset.table, protected, rows, most_groups):
        if np.bincount(is_fitted[places], minlength=2).min() >= _FEWEST_ROWS:
            groups[value] = np.isin(np.arange(len(rows)), places)
    if len(groups) < 2 or not features:
        return [], None

    members = np.column_stack(list(groups.values()))
    held_units = units[~is_fitted]
    sizes = np.array([len(np.unique(held_units[is_in])) for is_in in members[~is_fitted].T])
    # The standard error of an AUC that is due to chance alone (Mann and Whitney).
    errors = np.sqrt((1 / sizes + 1 / (sizes.sum() - sizes)) / 12)
    needed = 0.5 - errors * special.ndtri(_LEVEL / len(features) / len(groups))

    def aucs(names: Sequence[str]) -> np.ndarray:
        columns = [dataset.table.rows[name][rows] for name in names]
        return _held_aucs(columns, members, is_fitted)

    stand_ins = []
    for name in features:
        own = aucs([name])
        own[own < np.maximum(needed, _LEAST_AUC)] = 0
        if own.any():
            stand_ins.append(StandIn(name, list(groups)[own.argmax()], float(own.max())))
    stand_ins.sort(key=lambda stand_in: -stand_in.roc_auc)
    return stand_ins, float(np.average(aucs(features), weights=sizes))


def _held_aucs(
    columns: list[Categories | np.ndarray], members: np.ndarray, is_fitted: np.ndarray
) -> np.ndarray:
    """`members` is (rows, groups). Give each group's ROC AUC against all other rows."""
    weights = is_fitted * 1.0  # the held rows get their bins, and no say in the points
    aim = Aim(members * 1.0, weights[:, None], is_number=False)
    terms: list[Term] = []
    for values in columns:
        if isinstance(values, Categories):
            codes = np.unique(values.codes, return_inverse=True)[1]
            terms.append(CategoryTerm(codes, codes.max() + 1, aim))
        else:
            terms.append(NumberTerm(as_floats(values), weights, aim, direction=0))
    base = backfit(terms, aim, _MOST_BINS, 0, 1, Resources(0))
    margins = base + sum(term.points[term.bins[~is_fitted]] for term in terms)
    ranks = stats.rankdata(special.log_softmax(margins, axis=1), axis=0)
    held = members[~is_fitted]
    inside = held.sum(axis=0)
    mean_ranks = (ranks * held).sum(axis=0) / inside
    return (mean_ranks - (inside + 1) / 2) / (len(held) - inside)
