"""How a trial's parameters are chosen."""

import math
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.samplers import TPESampler
from optuna.trial import FrozenTrial

from trialbook.families.parameters import Params, Windows


class TrialSampler(TPESampler):
    """Optuna's TPE for one trial, which takes the `given` values where the space allows them.

    Its seed comes from the trial's number, so a resumed study goes on as if it had never stopped.
    It keeps within `windows`, while the study records the whole ranges, which never change.
    """

    def __init__(self, seed: int, number: int, given: Params, windows: Windows) -> None:
        own_seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
        super().__init__(seed=own_seed, n_startup_trials=6)
        self._given = given
        self._windows = windows

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return {} if self._given else super().infer_relative_search_space(study, trial)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        narrowed = {name: self._narrowed(name, whole) for name, whole in search_space.items()}
        return super().sample_relative(study, trial, narrowed)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        narrowed = self._narrowed(param_name, param_distribution)
        if param_name in self._given:
            value = self._given[param_name]
            if param_name in self._windows:
                return min(max(value, narrowed.low), narrowed.high)
            if _allows(param_distribution, value):
                return value
        return super().sample_independent(study, trial, param_name, narrowed)

    def _narrowed(self, name: str, distribution: Any) -> Any:
        if name not in self._windows:
            return distribution
        low, high = np.clip(self._windows[name], distribution.low, distribution.high).tolist()
        return FloatDistribution(low, high, log=distribution.log) if low < high else distribution


def _allows(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    if isinstance(value, str) or not distribution.low <= value <= distribution.high:
        return False
    steps = (value - distribution.low) / distribution.step if distribution.step else 0
    return math.isclose(steps, round(steps), abs_tol=1e-8)
