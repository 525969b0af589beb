"""Made-up tables whose rows are independent, or related as copies, by group or by time.

Each function takes a random generator. It gives a table, and rows that are really new: fresh
rows, other groups, or the stretch of time that follows. Half of the tables have two classes.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter

type Generator = np.random.Generator
Tables = tuple[pd.DataFrame, pd.DataFrame]

NEW_ROWS = 4000
_COLUMNS = 6
_START = pd.Timestamp("2021-01-01")


def independent(random: Generator) -> Tables:
    """Rows with dates, ids and many-levelled categories that do not matter, in any order."""
    size = int(random.choice([150, 400, 1000, 3000]))
    rows = size + NEW_ROWS
    x = random.normal(size=(rows, _COLUMNS)).round(random.choice([1, 3]))
    table = _table(random, x, _signal(x) + random.uniform(0.3, 1.5) * random.normal(size=rows))
    days = random.integers(0, random.choice([60, 1500]), rows)
    if random.random() < 0.4:  # one row a day
        days = np.arange(rows)
    table.insert(0, "date", _START + pd.to_timedelta(days, "D"))
    table.insert(0, "shop", _named("shop", random.integers(0, random.choice([12, 80]), rows)))
    table.insert(0, "customer_id", random.integers(0, size // 3, rows))
    table.insert(0, "ticket", [f"T{row // 4}-{row % 4}" for row in range(rows)])
    known = table[:size]
    return known.sort_values(random.choice(["ticket", "date", "shop", "x0", "y"])), table[size:]


def copies(random: Generator) -> Tables:
    """Some or all rows are there several times, exactly or but for a little noise."""
    size = int(random.choice([200, 600, 1500]))
    x = random.normal(size=(size + NEW_ROWS, _COLUMNS))
    table = _table(random, x, _signal(x) + random.uniform(1, 3) * random.normal(size=len(x)))
    repeated = np.flatnonzero(random.random(size) < random.choice([0.3, 1]))
    again = table.iloc[repeated.repeat(random.integers(1, 4))]
    if random.random() < 0.3:
        noise = 0.01 * random.normal(size=(len(again), _COLUMNS))
        again = again.assign(**{f"x{at}": again[f"x{at}"] + noise[:, at] for at in range(_COLUMNS)})
    return _shuffled(random, pd.concat([table[:size], again])), table[size:]


def patients(random: Generator) -> Tables:
    """Each patient has one label and several visits. The id is a column, or hidden in one."""
    count = int(random.choice([40, 100, 300]))
    visits = int(random.integers(3, 9))
    who = np.arange(count + NEW_ROWS // visits).repeat(visits)
    traits = random.normal(size=(who.max() + 1, _COLUMNS))
    condition = _signal(traits) + 1.5 * random.normal(size=len(traits))
    x = traits[who] + random.uniform(0.1, 0.5) * random.normal(size=(len(who), _COLUMNS))
    table = _table(random, x, condition[who])
    name = str(random.choice(["patient_id", "recording", "code"]))
    if name == "recording":
        table.insert(0, name, [f"P{patient}_{row % visits}" for row, patient in enumerate(who)])
    else:
        table.insert(0, name, _named("P", who))
    return _shuffled(random, table[who < count]), table[who >= count]


def shops(random: Generator) -> Tables:
    """Each shop has a level of its own, and its rows resemble each other."""
    count = int(random.choice([15, 40, 120]))
    size = int(random.choice([10, 25]))
    shop = np.arange(count + NEW_ROWS // 10).repeat(size)
    traits = random.normal(size=(shop.max() + 1, _COLUMNS))
    x = random.uniform(0, 1.5) * traits[shop] + random.normal(size=(len(shop), _COLUMNS))
    level = random.uniform(1, 2) * random.normal(size=len(traits))
    table = _table(random, x, _signal(x) + level[shop] + 0.7 * random.normal(size=len(shop)))
    table.insert(0, str(random.choice(["shop", "outlet"])), _named("S", shop))
    return _shuffled(random, table[shop < count]), table[shop >= count]


def log(random: Generator) -> Tables:
    """Columns and errors wander by the hour. The time is a date, its parts, or only the order."""
    size = int(random.choice([600, 2000, 5000]))
    rows = size + size * 3 // 10
    memory = random.choice([0.9, 0.97, 0.99])
    x = _wandering(random, memory, (rows, _COLUMNS))
    errors = _wandering(random, memory, (rows,)) + random.uniform(0.1, 0.6) * random.normal(
        size=rows
    )
    table = _table(random, x, _signal(x) + errors)
    times = pd.date_range(_START, periods=rows, freq="h")
    form = random.choice(["date", "parts", "order"])
    if form == "order":
        return table[:size], table[size:]
    if form == "date":
        table.insert(0, "when", times)
    else:
        for part in ("hour", "day", "month", "year"):
            table.insert(0, part, getattr(times, part))
    return _shuffled(random, table[:size]), table[size:]


def panel(random: Generator) -> Tables:
    """Several stores by the day, each with errors that wander."""
    count = int(random.choice([8, 30]))
    days = int(random.choice([60, 150]))
    shape = (days + days * 3 // 10, count)
    x = _wandering(random, 0.9, (*shape, _COLUMNS)).reshape(-1, _COLUMNS)
    errors = _wandering(random, random.choice([0.8, 0.95]), shape) + random.normal(size=count)
    table = _table(random, x, _signal(x) + errors.ravel() + 0.3 * random.normal(size=len(x)))
    day, store = np.indices(shape).reshape(2, -1)
    table.insert(0, "date", _START + pd.to_timedelta(day, "D"))
    table.insert(0, "store", _named("S", store))
    return _shuffled(random, table[day < days]), table[day >= days]


RELATED: dict[str, Callable[[Generator], Tables]] = {
    make.__name__: make for make in (copies, patients, shops, log, panel)
}


def _signal(x: np.ndarray) -> np.ndarray:
    return x[:, 0] + np.sin(2 * x[:, 1]) + 0.5 * x[:, 2]


def _table(random: Generator, x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(x).add_prefix("x")
    if random.random() < 0.5:
        return table.assign(y=np.where(y > np.median(y), "high", "low"))
    return table.assign(y=y)


def _wandering(random: Generator, memory: float, shape: tuple[int, ...]) -> np.ndarray:
    """Each row keeps `memory` of the one before it, and the variance is 1."""
    steps = random.normal(size=shape)
    steps[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], steps, axis=0)


def _named(prefix: str, numbers: np.ndarray) -> list[str]:
    return [f"{prefix}{number}" for number in numbers]


def _shuffled(random: Generator, table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[random.permutation(len(table))]
