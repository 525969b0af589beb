"""How often a model in use keeps its promises: coverage, weak segments, drift and decay."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.simulations.fitting import shares, trained
from tests.support.churn import customers, houses
from trialbook.evaluation.degradation import compare_with_test
from trialbook.evaluation.evaluated_model import scores_with_intervals
from trialbook.families.registry import default_families
from trialbook.inspection.drift import monitor_of
from trialbook.inspection.segments import weak_segments


def conformal_coverage(draws, rows, coverage, family, params=None):
    """The mean share of 2,000 new rows that are covered, over models fitted on `rows`."""
    found = defaultdict(list)
    for task, make in (("classification", customers), ("regression", houses)):
        if family in default_families(task):
            for seed in range(draws):
                options = {"coverage": coverage, "test_data": make(2000, 1000 + seed)}
                evaluated = trained(make(rows, seed), family, params, **options)
                found[task].append(evaluated.metrics["test_coverage"])
    return shares(found)


def _drawn_again(evaluated, rng):
    """The test rows' labels and answers in a new order, so that no column bears on a failure."""
    return replace(evaluated, test=evaluated.test.take(rng.permutation(len(evaluated.test))))


def false_segments(draws, rows):
    """How often a segment is named where failures have nothing to do with any column."""
    rng, found = np.random.default_rng(rows), defaultdict(list)
    more = {f"x{n}": rng.normal(size=rows) for n in range(15)}
    for family, table in (("logistic", customers(rows)), ("linear", houses(rows))):
        evaluated = trained(pd.DataFrame(more).join(table), family)
        found[evaluated.task.name] = [
            bool(weak_segments(_drawn_again(evaluated, rng))) for _ in range(draws)
        ]
    return shares(found)


def _later_customers(rows, seed):
    """With a category of rare values, a skewed number, and gaps."""
    rng = np.random.default_rng(seed + 10**6)
    more = {
        "shop": np.char.add("shop ", rng.zipf(1.7, rows).clip(max=500).astype(str)),
        "spent": np.where(rng.random(rows) < 0.03, np.nan, rng.lognormal(3, 1.2, rows)),
    }
    return pd.DataFrame(more).join(customers(rows, seed).drop(columns="customer"))


def drift_alarms(draws, trained_rows, batch, rise=1.0):
    """How often a batch gets any warning, and one that names the price, which is `rise` times its
    old self. Every tenth draw has a new model."""
    found = defaultdict(list)
    for draw in range(draws):
        if draw % 10 == 0:
            model = trained(_later_customers(trained_rows, draw), "logistic").model
        rows, monitor = _later_customers(batch, 10_000 + draw), monitor_of(model)
        typed = model.read(rows.assign(price=rows["price"] * rise))[0]
        monitor.add(typed, model.raw_outputs(typed))
        columns = [notice.column for notice in monitor.warnings()]
        found["any"].append(bool(columns))
        found["price"].append("price" in columns)
    return shares(found)


def called_stale(draws, test_rows, later_rows):
    """How often a model is called worse on later rows that are drawn like its test rows."""
    rng = np.random.default_rng(test_rows)
    evaluated = trained(customers(1000), "logistic", test_data=customers(50_000, 1))

    def scores(rows):
        drawn = evaluated.test.take(rng.integers(len(evaluated.test), size=rows))
        return scores_with_intervals(evaluated.task, drawn, None)

    pairs = ((scores(test_rows), scores(later_rows)) for _ in range(draws))
    changes = [compare_with_test(evaluated.task, *pair) for pair in pairs]
    return float(np.mean([bool(change and change.verdict == "worse") for change in changes]))
