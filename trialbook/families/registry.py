"""The families, by name. Each is imported when it is first asked for."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from trialbook.errors import InputError, choices_for

if TYPE_CHECKING:
    from trialbook.families.family import Family

# Each is the module trialbook.families.<name>, whose BY_TASK has a `Family` for each task that
# it serves. `compare` takes them in this order.
FAMILIES = ("logistic", "linear", "xgboost", "lightgbm", "forest", "mlp", "svm", "gd", "catboost")

FORECAST_FAMILIES = ("ets", *FAMILIES)  # a forecast also takes those that serve a regression

# A saved model may also hold a constant answer, or a user's own estimator.
BASELINE = "baseline"
CUSTOM = "custom"
BLEND = "blend"  # the leaderboard's row for the weighted mean of the best trials

# On twelve tables of series these trailed the others by a tenth or more. --families can add them.
_POOR_AT_FORECASTS = ("svm", "gd")
_INSTALL = {"lightgbm": "pip install lightgbm", "catboost": "pip install catboost"}


def family_name(given: str) -> str:
    if given.lower() not in FORECAST_FAMILIES:
        raise InputError(f"There is no model family {given!r}. {choices_for(given, FAMILIES)}")
    return given.lower()


def get_family(name: str, task: str = "classification") -> "Family":
    by_task = _by_task(name if name in (BASELINE, CUSTOM) else family_name(name))
    if task == "forecast" and task not in by_task and "regression" in by_task:
        return by_task["regression"]
    if task not in by_task:
        raise InputError(
            f"{name} is a family for {' and '.join(by_task)}, and this target is taken for {task}. "
            f"Choose from {', '.join(default_families(task))}, or pass --task."
        )
    return by_task[task]


def default_families(task: str) -> list[str]:
    """Those that serve the task, and whose library is installed."""
    if task == "forecast":
        return [
            "ets",
            *(name for name in default_families("regression") if name not in _POOR_AT_FORECASTS),
        ]
    installed = [name for name in FAMILIES if name not in _INSTALL or find_spec(name)]
    return [name for name in installed if task in _by_task(name)]


def default_params(name: str) -> dict[str, Any]:
    """For the first task that the family serves."""
    return next(iter(_by_task(family_name(name)).values())).complete({})


def _by_task(name: str) -> dict[str, "Family"]:
    if name in _INSTALL and not find_spec(name):
        raise InputError(f"The {name} family needs its library. Run `{_INSTALL[name]}`.")
    return import_module(f"trialbook.families.{name}").BY_TASK
