"""The ways in which a user gets a model."""

from dataclasses import dataclass
from typing import Any

import trialbook
from tests.contract.cases import Table

MONTHS = 4  # that a model is first made from


@dataclass
class Made:
    case: Table
    way: str
    uri: str
    model: Any  # as Python has it
    result: Any  # None for an estimator
    first: Any = None  # the result whose model was retrained


def make(case, way, source, first=None, **options):
    """Take one of the ways in, with the case's family."""
    options = case.options | options
    if way == "auto":
        kind = trialbook.AutoClassifier if case.classes else trialbook.AutoRegressor
        auto = kind(**{"families": [case.family], "trials": 1, "experiment": "auto"} | options)
        auto.fit(source.drop(columns=case.target), source[case.target])
        return Made(case, way, auto.model_uri_, auto, None)
    if way == "compare":
        result = case.compare(source, **options)
    elif way == "retrain":
        refit = options.pop("refit", None)
        first = first or case.compare(case.until(2), **options)
        result = trialbook.retrain(first.model_uri, source, plots=False, refit=refit)
    else:
        options |= {"target": case.target, "plots": False}
        options |= {"trials": 2, "folds": 3} if way == "search" else {}
        result = getattr(trialbook, way)(case.family, source, **options)
    return Made(case, way, result.model_uri, result.model, result, first)
