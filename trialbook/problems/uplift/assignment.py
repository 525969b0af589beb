"""How the rows came to be treated: at random, or by something that the columns show."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from trialbook.data.split import Split, subsample
from trialbook.data.table import Table
from trialbook.errors import InputError, Notice
from trialbook.inspection.segments import segments_of
from trialbook.io.cells import listed
from trialbook.problems.uplift.cross_fitting import CrossFit
from trialbook.problems.uplift.design import Arms
from trialbook.problems.uplift.labels import doubly_robust
from trialbook.problems.uplift.metrics import mean_of

LEVEL = 0.01  # at most so often does either test take a random trial for none
_TESTED_ROWS = 100_000
_MOST_LEVELS = 20
_FEWEST_ROWS = 10  # in each arm
# A row has hardly any like it in an arm if its chance of that arm is under this part of the arm's
# share. Half of it is the least chance that a row is weighed by.
_HARDLY = 0.1
_MOST_WITHOUT_PEERS = 0.25  # of the rows


@dataclass(frozen=True)
class Assignment:
    is_random: bool
    telling: tuple[str, ...] = ()  # the columns that differ between the arms, the clearest first
    without_peers: float = 0.0  # the share of the rows that have hardly any like them in some arm

    @property
    def in_words(self) -> str:
        return listed(self.telling) if self.telling else "the columns together"

    def warnings(self, arms: Arms) -> list[Notice]:
        if self.is_random:
            return []
        message = (
            f"Who got which {arms.column!r} can be told from {self.in_words}, so this was no "
            "random trial. Rows are weighed by that chance, but whatever else decided it may pass "
            "for an effect. If a column was measured after the treatment, leave it out with --drop."
        )
        return [Notice("not_randomised", next(iter(self.telling), None), message)]


def with_effects(table: Table, split: Split, arms: Arms) -> tuple[Table, Assignment]:
    """Work out every row's effects, from models of the training rows alone."""
    numbers = table.labels["arm"]
    outcomes = table.labels["outcome"]
    check_sizes(numbers[split.train], arms)
    fit = CrossFit(table, split.train, split.dependent, table.features)
    chances, assignment = _chances(fit, split, arms)
    labels = doubly_robust(outcomes, numbers, fit.answers(outcomes, numbers), chances)
    labels["_precisions"] /= labels["_precisions"][split.train].mean()
    return replace(table, labels=labels), assignment


def check_sizes(numbers: np.ndarray, arms: Arms) -> None:
    counts = np.bincount(numbers, minlength=len(arms.names))
    if counts.min() < _FEWEST_ROWS:
        raise InputError(
            f"{arms.column!r} is {arms.names[counts.argmin()]!r} in only {counts.min()} of the "
            f"{len(numbers):,} rows that effects are worked out from, and each arm needs at least "
            f"{_FEWEST_ROWS}. Bring more such rows, or train a model on the other arms' rows."
        )


def imbalances(table: Table, split: Split) -> dict[str, float]:
    """Give each feature's p-value of being alike in all arms.

    Where whole groups were treated alike, one row stands for each.
    """
    rows = subsample(split.train, _TESTED_ROWS)
    if split.dependent is not None:
        cells = np.column_stack([split.dependent[rows], table.labels["arm"][rows]])
        rows = rows[np.unique(cells, axis=0, return_index=True)[1]]
    return {column.name: _p_value(table, column.name, rows) for column in table.features}


def _p_value(table: Table, name: str, rows: np.ndarray) -> float:
    """Test a number by its ranks (Kruskal and Wallis), and a category by its counts (Pearson)."""
    arms = np.unique_inverse(table.labels["arm"][rows]).inverse_indices
    values = np.nan_to_num(table.as_numbers(name, rows), nan=np.finfo(float).min)
    if values.min() == values.max() or not arms.any():
        return 1.0
    if table.frame[name].dtype.kind in "fM":
        return stats.kruskal(*(values[arms == arm] for arm in range(arms.max() + 1))).pvalue
    levels = segments_of(table, name, rows, _MOST_LEVELS)
    counts = [np.bincount(arms[places], minlength=arms.max() + 1) for _, places in levels]
    return stats.chi2_contingency(counts).pvalue


def _chances(fit: CrossFit, split: Split, arms: Arms) -> tuple[np.ndarray, Assignment]:
    """Give the (rows, arms) chances: in a random trial, simply the arms' shares."""
    train = split.train
    is_in = np.eye(len(arms.names))[fit.table.labels["arm"]]
    shares = is_in[train].mean(axis=0)
    treated = np.hstack([fit.answers(column) for column in is_in.T[1:]])
    if len(arms.treatments) == 1:
        chances = np.hstack([1 - treated, treated])
    else:
        chances = np.hstack([fit.answers(is_in[:, 0]), treated])
        chances /= chances.sum(axis=1, keepdims=True)

    p_values = imbalances(fit.table, split)
    telling = [name for name in p_values if p_values[name] * len(p_values) < LEVEL]
    gains = ((is_in - shares) ** 2 - (is_in - chances) ** 2).sum(axis=1)
    gain = mean_of(gains[train], None, split.related(train)[0])
    if not (telling or gain.is_above_zero(LEVEL)):
        return np.tile(shares, (len(is_in), 1)), Assignment(True)

    without_peers = float((chances[train] < _HARDLY * shares).any(axis=1).mean())
    assignment = Assignment(False, tuple(sorted(telling, key=p_values.__getitem__)), without_peers)
    if without_peers > _MOST_WITHOUT_PEERS:
        raise InputError(
            f"The groups of {arms.column!r} hardly overlap: by {assignment.in_words}, "
            f"{without_peers:.0%} of the rows have hardly any like them in another group, so no "
            "effect can be told. If that was filled in after the treatment, --drop it; if whole "
            "groups were drawn at random, name them with --group. Else treat a random share."
        )
    return np.maximum(chances, _HARDLY / 2 * shares), assignment
