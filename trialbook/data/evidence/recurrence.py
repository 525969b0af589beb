"""Whether values that each have one label will recur, as error codes do, or not, as patients do.

No table can prove either. So a column stays a feature unless its name, its times, a fingerprint
or two lesser signs speak of patients. If it stays, the verdict also gives the score for new values.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from trialbook.data.evidence.clocks import Clock
from trialbook.data.evidence.groups import Grouping, correlations_of
from trialbook.data.evidence.names import names_a_place, names_an_individual
from trialbook.data.evidence.probe import USUAL_TEST_SHARE, Probe, pairs_within

_FEW_ROWS = 10  # of a value
_OFTEN_NEW = 0.1  # the chance that the next row has a new value
_BY_CHANCE = 0.01
_ALIKE = 0.2  # the mean correlation of a value's rows in their other features
_TELLING = 0.6  # the same, in one feature
_FINGERPRINT = 3  # so many telling measurements would find an individual among the others


def may_recur(probe: Probe, group: Grouping, clocks: Sequence[Clock]) -> bool:
    column = group.column
    if group.part or not column.used or names_an_individual(column.name):
        return False
    if column.name in probe.table.requested:
        return True
    if any(_later_values_are_new(group, clock) for clock in clocks):
        return False
    likeness = _likeness_beyond_label(probe, group)
    if np.count_nonzero(likeness > _TELLING) >= _FINGERPRINT:
        return False
    sizes = group.sizes
    signs_of_patients = [
        names_a_place(column.name),
        np.median(sizes.repeat(sizes)) < _FEW_ROWS,
        np.count_nonzero(sizes == 1) / sizes.sum() > _OFTEN_NEW,  # by Good and Turing
        group.in_runs or _is_evener_than_draws(sizes),  # the rows were collected value by value
        likeness.sum() > _ALIKE * len(likeness),
    ]
    return sum(map(bool, signs_of_patients)) < 2


def _later_values_are_new(group: Grouping, clock: Clock) -> bool:
    rows = clock.dated(group.rows)
    if not len(rows):
        return False
    times = clock.times[rows]
    late = times > np.quantile(times, 1 - USUAL_TEST_SHARE)
    is_new = ~np.isin(group.units[rows[late]], group.units[rows[~late]])
    return bool(2 * is_new.sum() > len(is_new))


def _is_evener_than_draws(sizes: np.ndarray) -> bool:
    """Use the lower tail of Pearson's chi-squared test, against equally likely values."""
    statistic = ((sizes - sizes.mean()) ** 2).sum() / sizes.mean()
    return bool(special.chdtr(len(sizes) - 1, statistic) < _BY_CHANCE)


def _likeness_beyond_label(probe: Probe, group: Grouping) -> np.ndarray:
    """Give for each measurement how much more a value's rows correlate than those of a class.

    A column that never varies within a value only describes it, as a code's module does.
    """
    first, second = map(probe.matrix, group.pairs)
    is_measured = (first != second).any(axis=0)
    own = correlations_of(first[:, is_measured], second[:, is_measured])
    if not probe.table.classes:
        return own
    shuffled = np.random.default_rng(0).permutation(probe.sample)
    first, second = map(probe.matrix, pairs_within(probe.table.labels, shuffled))
    of_classes = correlations_of(first[:, is_measured], second[:, is_measured])
    return own - of_classes.sum() / max(len(of_classes), 1)
