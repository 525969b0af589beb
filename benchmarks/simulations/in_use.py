"""How often a model in use keeps its promises: coverage, weak segments and drift."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.simulations.churn import customers, houses
from benchmarks.simulations.fitting import Shares, shares, trained
from trialbook.families.registry import default_families
from trialbook.inspection.drift import monitor_of
from trialbook.inspection.segments import weak_segments

_DRAWS_A_MODEL = 10


def conformal_coverage(
    draws: int, rows: int, coverage: float, family: str, params: Mapping[str, Any] | None = None
) -> Shares:
    """Measure the mean share of 2,000 new rows that are covered, over models fitted on `rows`."""
    found = defaultdict(list)
    for task, make in (("classification", customers), ("regression", houses)):
        if family in default_families(task):
            for seed in range(draws):
                new_rows = make(2000, 1000 + seed)
                evaluated = trained(
                    make(rows, seed), family, params, coverage=coverage, test_data=new_rows
                )
                found[task].append(evaluated.metrics["test_coverage"])
    return shares(found)


def false_segments(draws: int, rows: int) -> Shares:
    """Measure how often a segment is named where failures have nothing to do with any column."""
    random = np.random.default_rng(rows)
    found = defaultdict(list)
    noise = pd.DataFrame({f"x{number}": random.normal(size=rows) for number in range(15)})
    for family, table in (("logistic", customers(rows)), ("linear", houses(rows))):
        evaluated = trained(noise.join(table), family)
        for _ in range(draws):
            shuffled = evaluated.test.take(random.permutation(len(evaluated.test)))
            segments = weak_segments(replace(evaluated, test=shuffled))
            found[evaluated.task.name].append(bool(segments))
    return shares(found)


def drift_alarms(draws: int, trained_rows: int, batch: int, rise: float = 1.0) -> Shares:
    """Measure how often a batch gets any warning, and one that names the price.

    The price is `rise` times its old self.
    """
    found = defaultdict(list)
    for draw in range(draws):
        if draw % _DRAWS_A_MODEL == 0:
            model = trained(_later_customers(trained_rows, draw), "logistic").model
        rows = _later_customers(batch, 10_000 + draw)
        typed, _ = model.read(rows.assign(price=rows["price"] * rise))
        monitor = monitor_of(model)
        monitor.add(typed, model.raw_outputs(typed))
        columns = [notice.column for notice in monitor.warnings()]
        found["any"].append(bool(columns))
        found["price"].append("price" in columns)
    return shares(found)


def _later_customers(rows: int, seed: int) -> pd.DataFrame:
    """They have a category of rare values, a skewed number, and gaps."""
    random = np.random.default_rng(seed + 10**6)
    more = {
        "shop": np.char.add("shop ", random.zipf(1.7, rows).clip(max=500).astype(str)),
        "spent": np.where(random.random(rows) < 0.03, np.nan, random.lognormal(3, 1.2, rows)),
    }
    return pd.DataFrame(more).join(customers(rows, seed).drop(columns="customer"))
