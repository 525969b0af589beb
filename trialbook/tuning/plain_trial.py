"""The trial that a user's function is given."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from optuna.trial import BaseTrial

from trialbook.families.custom import plain_value


class PlainTrial:
    """An Optuna trial that takes any choices. A study is stored as JSON, so a choice such as a
    tuple is stored as its text, and a NumPy number as Python's."""

    def __init__(self, trial: BaseTrial) -> None:
        self._trial = trial

    def __getattr__(self, name: str) -> Any:
        return getattr(self._trial, name)

    def suggest_categorical(self, name: str, choices: Iterable[Any]) -> Any:
        given = [_python(choice) for choice in choices]
        stored: list[Any] = []
        for position, choice in enumerate(given):
            plain = plain_value(choice)
            if plain is not choice and plain in stored:  # two objects may print alike
                plain = f"{plain} #{position}"
            stored.append(plain)
        return given[stored.index(self._trial.suggest_categorical(name, stored))]

    def suggest_int(self, name: str, *ends: Any, **rest: Any) -> int:
        return self._trial.suggest_int(
            name, *map(_python, ends), **{k: _python(v) for k, v in rest.items()}
        )

    def suggest_float(self, name: str, *ends: Any, **rest: Any) -> float:
        return self._trial.suggest_float(
            name, *map(_python, ends), **{k: _python(v) for k, v in rest.items()}
        )


def _python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
