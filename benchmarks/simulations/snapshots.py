"""Whether labels that look ahead get their gap, and other panels and logs get none."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.simulations.fitting import Shares, shares, trained
from benchmarks.simulations.related_tables import Generator, Tables
from benchmarks.simulations.splits import score_on, tested_interval
from trialbook.fitting.dataset import prepare_dataset
from trialbook.settings import Settings

LABELS = ("lapse", "cancellation", "spend", "high spend")
_MODEL = ("forest", {"n_estimators": 30})  # which remembers a customer as readily as any
_PAST = 12  # steps before the first snapshot
_CALENDARS = {"W-MON": (4, 8, 13, 26), "MS": (3, 6), "D": (14, 30)}  # and steps ahead


class Snapshots(NamedTuple):
    table: pd.DataFrame
    later_rows: pd.DataFrame  # which begin when the table's last outcome is finished
    times: pd.DatetimeIndex
    ahead: int  # steps


def snapshots(random: Generator, label: str, is_short: bool = False) -> Snapshots:
    """Customers order at rates of their own, which their traits and their past tell in part.

    A short table lasts at most twice as long as its labels look ahead.
    """
    calendar = str(random.choice(list(_CALENDARS)))
    ahead = int(random.choice(_CALENDARS[calendar]))
    steps = ahead * int(random.choice([3, 4, 6]))
    count = int(random.choice([100, 300]))
    if is_short:
        steps = max(round(ahead * random.choice([0.5, 1, 2])), 4)
        count *= 3
    all_steps = steps + ahead + steps // 2
    traits = random.normal(size=(count, 3)).round(3)
    risk = np.exp(0.5 * traits[:, :1] + 0.5 * random.normal(size=(count, 1)))
    rate = {"lapse": 1, "cancellation": 0.15, "spend": 2, "high spend": 6}[label] / ahead
    orders = random.poisson(rate * risk, (count, _PAST + all_steps + ahead))
    amounts = orders * random.lognormal(3, 0.5, orders.shape)
    spent = sliding_window_view(amounts[:, _PAST:], ahead, axis=1).sum(axis=2)[:, :all_steps]
    recent = sliding_window_view(orders, _PAST, axis=1).sum(axis=2)[:, :all_steps]
    is_present = np.ones(spent.shape, bool)
    if label == "cancellation":  # the first event ends a customer's rows
        is_present = (orders.cumsum(axis=1) - orders)[:, _PAST : _PAST + all_steps] == 0
    y = np.where(spent > (np.median(spent) if label == "high spend" else 0), "yes", "no")

    customer, step = np.indices(spent.shape).reshape(2, -1)
    times = pd.date_range("2021-01-01", periods=all_steps, freq=calendar)
    rows = pd.DataFrame(traits[customer], columns=["age", "income", "distance"])
    rows = rows.assign(recent=recent.ravel(), y=(spent.round(2) if label == "spend" else y).ravel())
    rows.insert(0, "date", times[step])
    if random.random() < 0.5:
        rows.insert(0, "customer", [f"C{number}" for number in customer])
    else:
        rows.insert(0, "kdnr", random.choice(10**6, count, replace=False)[customer])
    is_present = is_present.ravel()
    table = rows[is_present & (step < steps)].sample(frac=1, random_state=random)
    return Snapshots(table, rows[is_present & (step >= steps - 1 + ahead)], times, ahead)


def daily_sales(random: Generator) -> Tables:
    """Stores with a week, a year, a shared wandering level and promotions. No label looks ahead."""
    count = int(random.choice([5, 20, 60]))
    days = int(random.choice([90, 400]))
    day, store = np.indices((days, count)).reshape(2, -1)
    starts = random.random((days + 6, count)) < 0.02
    promotion = sliding_window_view(starts, 7, axis=0).any(axis=2).ravel()
    level = random.normal(3, 1, count)[store] + random.normal(0, 0.03, days).cumsum()[day]
    level += random.uniform(0, 0.4) * (day % 7 > 4) + 0.3 * np.sin(day / 58) + 0.5 * promotion
    table = pd.DataFrame(
        {
            "store": [f"S{number}" for number in store],
            "date": pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D"),
            "promotion": promotion,
            "y": random.poisson(np.exp(level)) * 2.5,
        }
    )
    return table, table[:0]


def monthly_sales(random: Generator) -> Tables:
    """A few months of many outlets, each with a level and a trend. No label looks ahead."""
    count = int(random.choice([50, 150, 500]))
    months = int(random.choice([3, 4, 5, 8, 12]))
    month, outlet = np.indices((months, count)).reshape(2, -1)
    size = random.normal(size=count)
    level = (size + random.normal(size=count))[outlet] + random.normal(0, 0.3, months)[month]
    level += random.normal(0, random.uniform(0, 0.1), count)[outlet] * month
    sales = np.exp(0.5 * (level + random.normal(0, random.uniform(0.1, 0.6), len(level))))
    table = pd.DataFrame(
        {
            str(random.choice(["shop", "filiale"])): [f"S{number}" for number in outlet],
            "date": pd.date_range("2021-01-01", periods=months, freq="MS")[month],
            "size": size[outlet],
            "y": sales > 1 if random.random() < 0.3 else (1000 * sales).round(),
        }
    )
    return table, table[:0]


def honest_snapshots(draws: int, seed: int, label: str, is_short: bool = False) -> Shares:
    """Judge the gap, and the test's interval by the score on later rows with no shared outcome."""
    found = defaultdict(list)
    told = defaultdict(list)
    real = defaultdict(list)
    for draw in range(draws):
        random = np.random.default_rng([seed, draw])
        table, later_rows, times, ahead = snapshots(random, label, is_short)
        default = trained(table, *_MODEL)
        split = default.split
        found["gets a gap"].append(split.plan.gap is not None)
        found["holds out whole customers"].append(split.kind == "group")
        if split.plan.gap:
            dates = table["date"].to_numpy()
            ends = [dates[split.train].max(), dates[split.test].min()]
            steps = np.ptp(times.searchsorted(ends))
            found["of the gaps, it is long enough"].append(steps >= 0.9 * ahead)
            found["of the gaps, it is over 1.5 times too long"].append(steps > 1.5 * ahead)
            is_used = default.table.columns[0].used
            found["with a gap, the customer is a feature"].append(is_used)
        models = {"default": default, "no gap": trained(table, *_MODEL, time="date", gap=0)}
        for name, model in models.items():
            metric = model.task.plain_metric
            truth = score_on(model, later_rows)
            low, high = tested_interval(model)
            found[f"{name}: the interval holds"].append(low <= truth <= high)
            told[name].append(metric.as_loss(metric(model.test)))
            real[name].append(metric.as_loss(truth))
    ratios = {name: sum(told[name]) / sum(real[name]) for name in told}
    return shares(found) | {f"{name}: error told, of the real": ratios[name] for name in ratios}


def needless_gaps(draws: int, seed: int, make: Callable[[Generator], Tables]) -> float:
    tables = (make(np.random.default_rng([seed, draw]))[0] for draw in range(draws))
    plans = [prepare_dataset(table, Settings()).split.plan for table in tables]
    return float(np.mean([plan.looks_ahead is not None for plan in plans]))
