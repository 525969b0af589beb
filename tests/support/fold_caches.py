"""Tables on a bench, for tests that fit and cross-validate without tracking."""

import threading

import numpy as np
import pandas as pd

from trialbook.families.registry import get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.settings import Settings
from trialbook.tuning.trial import TrialJob


def fold_cache_of(table=None, cores=1, **options):
    fold_cache = prepare_dataset(table, Settings.of(options)).fold_cache()
    fold_cache.cores = cores
    return fold_cache


def complete(family, params):
    family = get_family(family)
    return family.complete(family.parse(params))


def refit(fold_cache, family, **params):
    return FinalFitJob(family, complete(family, params))(fold_cache, threading.Event())


def trial(fold_cache, family, params, **job):
    """The record and the held rows' predictions of one cross-validated setting."""
    return TrialJob(family, params, "log_loss", None, **job)(fold_cache, threading.Event())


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
