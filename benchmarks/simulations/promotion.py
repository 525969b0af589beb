"""How often a challenger is promoted, and how often luck alone names a winner of two runs."""

from collections.abc import Callable
from itertools import combinations, permutations

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.simulations.fitting import is_told_apart, trained
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.model_pair import pair_models
from trialbook.evaluation.promotion import Evidence
from trialbook.evaluation.two_models import difference_of_fits
from trialbook.settings import Settings

_FIRST_SEED = 9000  # the method was chosen on 5000 and 7000
Maker = Callable[[int, int], pd.DataFrame]  # from a number of rows and a seed


def leavers(rows: int, seed: int) -> pd.DataFrame:
    """Most of this target is noise."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    risk = table["a"] - 0.7 * table["b"] + 0.5 * table["c"] - 1
    return table.assign(left=random.random(rows) < expit(risk))


def yields(rows: int, seed: int) -> pd.DataFrame:
    """This target has little noise and is hard to fit, so that luck matters most."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(size=(rows, 6)), columns=list("abcdef"))
    signal = 10 * np.sin(np.pi * table["a"] * table["b"]) + 20 * (table["c"] - 0.5) ** 2
    return table.assign(crop=signal + 5 * table["d"] + random.normal(size=rows) / 2)


def promoted(
    make: Maker, family: str, rows: tuple[int, int], later_rows: int, models: int
) -> float:
    """Give the share of challengers that take an alias. `rows` are the sizes of the holder's table
    and of the challenger's, which are drawn apart. Each pair meets on later rows of its own."""

    def fitted(size: int, seed: int) -> KnownModel:
        evaluated = trained(make(size, _FIRST_SEED + seed), family, seed=seed, split="random")
        return KnownModel(evaluated.model, "", {})

    holders = [fitted(rows[0], seed) for seed in range(models)]
    challengers = holders
    if rows[0] != rows[1]:
        challengers = [fitted(rows[1], seed) for seed in range(models, 2 * models)]
    outcomes = []
    for draw, (holder, challenger) in enumerate(permutations(range(models), 2)):
        later = make(later_rows, 10 * _FIRST_SEED + draw)
        pair = pair_models([holders[holder], challengers[challenger]], later, Settings())
        outcomes.append(Evidence.of(pair).is_earned)
    return float(np.mean(outcomes))


def won_by_seed(make: Maker, family: str, models: int) -> float:
    """Give the share of pairs of runs, alike but for their seed, of which one is called better."""
    options = {"test_data": make(2000, _FIRST_SEED + 1), "split": "random"}
    runs = [
        trained(make(2000, _FIRST_SEED), family, seed=seed, **options) for seed in range(models)
    ]
    differences = [
        difference_of_fits(a.task, a.test, b.test, a.related, [family], None)
        for a, b in combinations(runs, 2)
    ]
    return float(np.mean([is_told_apart(difference) for difference in differences]))
