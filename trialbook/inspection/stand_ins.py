"""The columns from which a protected one's groups can be told, though the model never sees it.

A scorecard learns the groups from half of the rows, and is scored by its ROC AUC on the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from trialbook.data.rows import Categories, as_floats, is_missing
from trialbook.data.split import subsample
from trialbook.data.table import Column
from trialbook.data.words import words_of
from trialbook.families.backfitting import Aim, CategoryTerm, NumberTerm, Term, backfit
from trialbook.families.resources import Resources
from trialbook.fitting.dataset import Dataset
from trialbook.inspection.segments import segments_of
from trialbook.tasks.classification.influence import share_below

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
    protected: str, features: Sequence[Column], dataset: Dataset, most_groups: int
) -> tuple[list[StandIn], float | None]:
    """Give those that do it clearly by themselves, and the ROC AUC of all features together."""
    split = dataset.split
    is_known = ~is_missing(dataset.table.rows[protected][split.train])
    rows = subsample(split.train[is_known], _ROWS)
    if not len(rows):
        return [], None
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

    stand_ins = []
    all_hints = []
    for column in features:
        values = dataset.table.rows[column.name][rows]
        hints = [values] if column.kind != "text" else []
        if column.ngrams:
            hints += _scores_of_words(values, members, is_fitted)
        all_hints += hints
        own = _held_aucs(hints, members, is_fitted)
        own[own < np.maximum(needed, _LEAST_AUC)] = 0
        if own.any():
            stand_ins.append(StandIn(column.name, list(groups)[own.argmax()], float(own.max())))
    stand_ins.sort(key=lambda stand_in: -stand_in.roc_auc)
    return stand_ins, float(np.average(_held_aucs(all_hints, members, is_fitted), weights=sizes))


def _scores_of_words(
    texts: Categories, members: np.ndarray, is_fitted: np.ndarray
) -> list[np.ndarray]:
    """Give for each group how much a text speaks for it, as "Mrs" does in a name."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import KFold, cross_val_predict

    hashing = HashingVectorizer(analyzer=words_of, n_features=2**16, binary=True)
    x = hashing.transform(texts.names[code] if code >= 0 else "" for code in texts.codes)
    y = members[is_fitted] * 1.0
    scores = Ridge().fit(x[is_fitted], y).predict(x)
    folds = KFold(3, shuffle=True, random_state=0)
    scores[is_fitted] = cross_val_predict(Ridge(), x[is_fitted], y, cv=folds)
    return list(scores.T)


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
            terms.append(NumberTerm(as_floats(values), weights, aim))
    base = backfit(terms, aim, _MOST_BINS, 0, 1, Resources(0))
    margins = np.tile(base, (int((~is_fitted).sum()), 1))
    for term in terms:
        margins += term.points[term.bins[~is_fitted]]
    log_chances = special.log_softmax(margins, axis=1)
    aucs = []
    for scores, inside in zip(log_chances.T, members[~is_fitted].T, strict=True):
        others = scores[~inside]
        aucs.append(share_below(scores[inside], others, np.ones(len(others))).mean())
    return np.array(aucs)
