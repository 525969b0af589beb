"""Which rows a final fit learns from. The baseline's answer is the mean of just those."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from trialbook.families.registry import get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.settings import Settings

MEAN = FinalFitJob("baseline", {"strategy": "mean"})


def visits(**options):
    random = np.random.default_rng(0)
    columns = {
        "day": np.arange(200),
        "shop": (np.arange(200) + random.integers(0, 30, 200)) // 10,
        "x": random.normal(size=200),
        "y": random.normal(size=200),
    }
    return prepare_dataset(pd.DataFrame(columns), replace(Settings(split="random"), **options))


def fitted(dataset, job):
    return job(dataset.job_context(), threading.Event())


def test_a_fit_learns_from_the_training_rows_and_answers_the_test_rows():
    dataset = visits()
    fit = fitted(dataset, MEAN)
    expected = dataset.table.labels[dataset.split.train].mean()
    assert fit.test_outputs[:, 0] == pytest.approx([expected] * 60)


@pytest.mark.parametrize("options", [{}, {"time": "day", "group": "shop"}])
def test_a_fit_on_all_rows_leaves_none_out_and_gets_no_score(options):
    dataset = visits(**options)
    has_unused_rows = len(dataset.split.train) + len(dataset.split.test) < 200
    assert has_unused_rows == bool(options)
    fit = fitted(dataset, replace(MEAN, on_all_rows=True))
    assert fit.training_outputs[0, 0] == pytest.approx(dataset.table.labels.mean())
    assert not len(fit.test_outputs)


def test_each_folds_model_gains_the_test_rows_and_still_lacks_its_held_ones():
    dataset = visits()
    fit = fitted(dataset, replace(MEAN, on_folds=True, on_all_rows=True))
    labels = dataset.table.labels
    expected = [np.delete(labels, held).mean() for _, held in dataset.folds.rows[:5]]
    answers = [member.outputs(dataset.table.rows)[0, 0] for member in fit.members]
    assert answers == pytest.approx(expected)


def test_a_dataset_needs_no_test_rows():
    dataset = visits(test_size=0)
    assert not dataset.is_tested
    assert sorted(dataset.split.train) == list(range(200))
    assert not len(fitted(dataset, MEAN).test_outputs)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "mlp"])
def test_folds_fitted_side_by_side_give_the_models_of_one_core(name, monkeypatch):
    dataset = visits()
    family = get_family(name, "regression")
    monkeypatch.setattr(type(family), "threaded_cells", 0)
    params = family.complete({family.steps_name: 5})
    job = FinalFitJob(name, params, on_folds=True)
    outputs = []
    for cores in (1, 2):
        context = dataset.job_context()
        context.cores = cores
        outputs.append(job(context, threading.Event()).test_outputs)
        context.clear()
    assert outputs[0] == pytest.approx(outputs[1])
