"""How a trial's parameters are chosen."""

from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import TPESampler
from optuna.trial import FrozenTrial

from trialbook.models.parameters import Params


class TrialSampler(TPESampler):
    """Optuna's TPE for one trial, which takes the `given` values where the space allows them.

    Its seed comes from the trial's number, so a resumed study goes on as if it had never stopped.
    """

    def __init__(self, seed: int, number: int, given: Params) -> None:
        own_seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
        super().__init__(seed=own_seed, n_startup_trials=6)
        self._given = given

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return {} if self._given else super().infer_relative_search_space(study, trial)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        if param_name in self._given and _allows(param_distribution, self._given[param_name]):
            return self._given[param_name]
        return super().sample_independent(study, trial, param_name, param_distribution)


def _allows(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    if isinstance(value, str) or not distribution.low <= value <= distribution.high:
        return False
    return distribution.step is None or (value - distribution.low) % distribution.step == 0
