"""Prepared tables, for tests that fit and cross-validate without tracking."""

import threading

import numpy as np
import pandas as pd

from benchmarks.simulations.fitting import evaluated_on, trained  # noqa: F401
from trialbook.families.registry import default_families, get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.settings import Settings
from trialbook.tuning.trial import TrialJob

CLASSIFIERS, REGRESSORS = map(default_families, ("classification", "regression"))


def context_of(table=None, cores=1, **options):
    context = prepare_dataset(table, Settings.of(options)).job_context()
    context.cores = cores
    return context


def complete(family, params, task="classification"):
    family = get_family(family, task)
    return family.complete(family.parse(params))


def refit(context, family, **params):
    params = complete(family, params, context.task.name)
    return FinalFitJob(family, params)(context, threading.Event())


def trial(context, family, params, **job):
    """The record and the held rows' predictions of one cross-validated setting."""
    return TrialJob(family, params, **job)(context, threading.Event())[:2]


def numeric_table(rows=300, levels=4, seed=0):
    """`mixed_table`, with a price to predict."""
    table = mixed_table(rows, 3, levels, seed)
    noise = np.random.default_rng(seed).normal(0, 15, rows)
    return table.assign(label=200 + 40 * table["label"].str[-1].astype(int) + noise)


def mixed_table(rows=300, classes=3, levels=4, seed=0):
    """Two telling numbers, one with gaps; a telling category with gaps; and noise."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, classes, rows)
    names = np.array(["München", "北京", "a<b", *(f"town {n}" for n in range(levels - 3))], object)
    town = names[np.where(rng.random(rows) < 0.5, labels % levels, rng.integers(0, levels, rows))]
    return pd.DataFrame(
        {
            "size [cm]": rng.normal(labels, 0.8),
            "weight": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(500 - 40 * labels, 60)),
            "noise": rng.normal(size=rows),
            "town": np.where(rng.random(rows) < 0.05, None, town),
            "label": [f"class {label}" for label in labels],
        }
    )
