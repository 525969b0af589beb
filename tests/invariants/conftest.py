import warnings
from dataclasses import dataclass, replace

import pandas as pd
import pytest

import trialbook
from tests.invariants.design import (
    SEEDS,
    TARGET,
    TASKS,
    Case,
    cases_of,
    families_of,
    table_for,
    unused_keys,
)
from trialbook.families.registry import BLEND, default_families

CASES = [(task, family, seed) for seed in SEEDS for task in TASKS for family in families_of(task)]

# A comparison's first svm is another machine than the default one, so it gets svm's cases too.
LAPLACE = {"kernel": "laplace", "rescalings": 1}
CASES += [(task, "laplace", seed) for seed in SEEDS for task in TASKS]


@dataclass
class Run:
    """A case's own run, and the means to repeat it on changed rows."""

    case: Case
    rows: pd.DataFrame

    def __post_init__(self):
        self.result = self.again(self.rows)
        self.stored = self.result.test_predictions
        self.test_rows = self.rows.iloc[self.stored["row"] - 1]

    def again(self, rows, **changed):
        fixed = {"target": TARGET, "task": self.case.task, "seed": self.case.seed, "plots": False}
        fixed |= {"refit": False, "folds": 3}  # unless the case asks for others
        if self.case.family == "forest":
            fixed["n_estimators"] = 20
        options = fixed | self.case.options | changed
        if self.case.family != BLEND:
            return trialbook.train(self.case.family, rows, **options)
        families = default_families(self.case.task)[:3]
        return trialbook.compare(rows, families=families, trials=1, **options)

    def predict(self, table):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of drift, which few rows may show
            return trialbook.predict(self.result.model_uri, table)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join(map(str, case)))
def run(request, module_store):
    task, family, seed = request.param
    cases = cases_of(task, seed)
    if family == "laplace":
        case = replace(cases["svm"], options=cases["svm"].options | LAPLACE)
    else:
        case = cases[family]
    print(case)  # pytest shows it beside a failure
    return Run(case, table_for(task, seed).drop(columns=unused_keys(case.options)))
