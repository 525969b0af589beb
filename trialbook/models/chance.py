"""Whether two counts differ by more than chance, where both come from samples."""

import math

import numpy as np
from scipy import special


def chance_of_at_least(count: int, rows: int, hits: float, misses: float) -> float:
    """Give the probability of `count` or more of `rows`, at a rate that is known only from earlier
    `hits` and `misses`. That is the tail of the beta-binomial distribution."""
    k = np.arange(count, rows + 1)
    log_ways = -special.betaln(k + 1, rows - k + 1) - math.log(rows + 1)
    log_each = special.betaln(k + hits, rows - k + misses) - special.betaln(hits, misses)
    return float(np.exp(log_ways + log_each).sum())
