"""Columns whose values have one label each: codes that recur, and patients who do not."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.simulations.fitting import Shares, shares
from benchmarks.simulations.related_tables import Generator
from trialbook.fitting.dataset import prepare_dataset
from trialbook.settings import Settings


def codes(random: Generator) -> pd.DataFrame:
    """Codes decide the label. They are equally common or not, and may move the other columns."""
    count = int(random.choice([20, 50, 150]))
    size = int(random.choice([500, 2000]))
    chances = 1 / np.arange(1, count + 1) ** random.choice([0, 1])
    code = random.choice(count, size, p=chances / chances.sum())
    if random.random() < 0.2:
        code.sort()
    x = random.choice([0, 0, 1]) * random.normal(size=(count, 3))[code]
    x += random.normal(size=(size, 3))
    name = str(random.choice(["error_code", "product_id", "grund"]))
    return _table(name, code, x, random.integers(random.choice([2, 4]), size=count))


def patients(random: Generator) -> pd.DataFrame:
    """No name tells that they are patients. They have few rows or many, and as many or not."""
    count, visits = random.choice([(300, 3), (100, 6), (40, 12), (25, 60)])
    sizes = np.full(count, visits)
    if random.random() < 0.5:
        sizes = 1 + random.poisson(visits - 1, count)
    who = np.arange(count).repeat(sizes)
    if random.random() < 0.5:
        random.shuffle(who)
    traits = random.normal(size=(count, 3))
    x = traits[who] + random.uniform(0.1, 1) * random.normal(size=(len(who), 3))
    name = str(random.choice(["code", "proband", "record_id"]))
    return _table(name, who, x, traits[:, 0] + 1.5 * random.normal(size=count) > 0)


def told_apart(draws: int, seed: int, make: Callable[[Generator], pd.DataFrame]) -> Shares:
    found = defaultdict(list)
    for draw in range(draws):
        table = make(np.random.default_rng([seed, draw]))
        plan = prepare_dataset(table, Settings()).split.plan
        asked = [question.group for question in plan.questions]
        found["split by group"].append(plan.kind == "group")
        found["kept, with a score for new ones"].append(table.columns[0] in asked)
    return shares(found)


def _table(name: str, numbers: np.ndarray, x: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(x).add_prefix("x").assign(y=[f"class {n}" for n in labels[numbers]])
    table.insert(0, name, [f"V{number}" for number in numbers])
    return table
