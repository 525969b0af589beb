"""Made-up lifetimes and trials, whose true answers are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

Rule = Callable[[pd.DataFrame], pd.Series]


def people(rows: int, random: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame(random.normal(size=(rows, 8)), columns=list("abcdefgh"))
    return table.assign(plan=random.choice(["basic", "plus", "pro"], rows))


class Lifetimes(NamedTuple):
    table: pd.DataFrame  # with `months` and `left`
    scales: np.ndarray  # of each row's Weibull distribution
    shape: float

    def survival(self, time: float) -> np.ndarray:
        return np.exp(-((time / self.scales) ** self.shape))

    def means(self, horizon: float) -> np.ndarray:
        """Give each row's true mean lifetime, up to the horizon."""
        reached = special.gammainc(1 / self.shape, (horizon / self.scales) ** self.shape)
        return self.scales * special.gamma(1 + 1 / self.shape) * reached


def lifetimes(rows: int, seed: int, shape: float = 1.3, censored: float = 0.7) -> Lifetimes:
    """Customers have joined at an even rate, for so long that this share is still there."""
    random = np.random.default_rng(seed)
    table = people(rows, random)
    risk = 0.6 * table["a"] + 0.5 * (table["b"].abs() - 0.8) - 0.7 * (table["plan"] == "pro")
    scales = 60 * np.exp(-risk.to_numpy())
    lifetime = scales * random.weibull(shape, rows)
    joined = random.random(rows)
    span = optimize.brentq(lambda span: np.mean(lifetime > span * joined) - censored, 1e-3, 1e7)
    table["months"] = np.minimum(lifetime, span * joined)
    table["left"] = (lifetime <= span * joined).astype(int)
    return Lifetimes(table, scales, shape)


# In standard deviations of an amount's noise. A chance moves a fifth as far.
EFFECTS: dict[str, Rule] = {
    "none": lambda table: 0 * table["a"],
    "same": lambda table: 0 * table["a"] + 0.3,
    "half": lambda table: 0.6 * (table["a"] > 0),
    "step": lambda table: 1.0 * (table["a"] > 0) - 0.4,
    "linear": lambda table: 0.1 + 0.3 * table["a"] - 0.2 * table["d"],
    "smooth": lambda table: special.expit(4 * table["a"]) * special.expit(4 * table["d"]) - 0.2,
    "group": lambda table: 0.8 * ((table["plan"] == "pro") & (table["b"] > -0.5)) - 0.15,
}
_OF_A_CHANCE = 0.2


class Trial(NamedTuple):
    table: pd.DataFrame  # with `offer` and `bought`
    effects: np.ndarray


def trial(
    rows: int,
    seed: int,
    effect: str,
    is_amount: bool = False,
    treated: float = 0.5,
    confounding: float = 0.0,
) -> Trial:
    """With `confounding`, those who buy more anyway are likelier to get the offer."""
    random = np.random.default_rng(seed)
    table = people(rows, random)
    usual = (table["b"] + 0.5 * table["c"] ** 2 + 0.5 * table["a"] * table["e"] - 0.5).to_numpy()
    effects = EFFECTS[effect](table).to_numpy()
    chances = special.expit(special.logit(treated) + confounding * table["b"].to_numpy())
    table["offer"] = (random.random(rows) < chances).astype(int)
    if is_amount:
        table["bought"] = usual + table["offer"] * effects + random.normal(size=rows)
        return Trial(table, effects)
    effects = _OF_A_CHANCE * effects
    without = 0.2 + 0.4 * special.expit(usual)
    table["bought"] = (random.random(rows) < without + table["offer"] * effects).astype(int)
    return Trial(table, effects)
