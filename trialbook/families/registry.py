"""The families, by name. Each is imported when it is first asked for."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from trialbook.errors import InputError, choices_for

if TYPE_CHECKING:
    from trialbook.families.family import Family
    from trialbook.tasks.task import Task

SCORECARD = "scorecard"

# Each is the module trialbook.families.<name>, whose BY_TASK has a `Family` for each task that
# it serves. `compare` takes them in this order.
FAMILIES = (
    *("logistic", "linear", "xgboost", "lightgbm", "forest", "mlp", "svm", "gd", "catboost"),
    SCORECARD,
)

# A saved model may also hold a constant answer, or a user's own estimator.
BASELINE = "baseline"
CUSTOM = "custom"
BLEND = "blend"  # the leaderboard's row for the weighted mean of the best trials

_INSTALL = {"lightgbm": "pip install lightgbm", "catboost": "pip install catboost"}


def family_name(given: str, known: Sequence[str] = FAMILIES) -> str:
    if given.lower() not in known:
        raise InputError(f"There is no model family {given!r}. {choices_for(given, known)}")
    return given.lower()


def get_family(name: str, task: str = "classification") -> Family:
    kind = _task_named(task)
    if name in kind.own_families:
        return kind.own_families[name]
    by_task = _by_task(name if name in (BASELINE, CUSTOM) else family_name(name))
    if kind.fitted_as not in by_task:
        other_way = ", or pass --task" if kind.fitted_as == task else ""
        raise InputError(
            f"{name} is a family for {' and '.join(by_task)}, and this target is taken for {task}. "
            f"Choose from {', '.join(default_families(task))}{other_way}."
        )
    return by_task[kind.fitted_as]


def family_named(given: str, task: str) -> Family:
    """Give the family that a user has typed."""
    return get_family(family_name(given, families_for(task)), task)


def families_for(task: str) -> list[str]:
    """List the names that may be asked for: the task's own families, and then all others."""
    own = [name for name in _task_named(task).own_families if name not in (BASELINE, *FAMILIES)]
    return [*own, *FAMILIES]


def default_families(task: str) -> list[str]:
    """List those that serve the task well, and whose library is installed."""
    kind = _task_named(task)
    installed = [name for name in families_for(task) if name not in _INSTALL or find_spec(name)]
    return [
        name
        for name in installed
        if name not in kind.poor_families
        and (name in kind.own_families or kind.fitted_as in _by_task(name))
    ]


def default_params(name: str) -> dict[str, Any]:
    """For the first task that the family serves."""
    return next(iter(_by_task(family_name(name)).values())).complete({})


def _task_named(name: str) -> type[Task]:
    """The command line imports this module to start, and has no need of tasks until later."""
    from trialbook.tasks.registry import task_named

    return task_named(name)


def _by_task(name: str) -> dict[str, Family]:
    if name in _INSTALL and not find_spec(name):
        raise InputError(f"The {name} family needs its library. Run `{_INSTALL[name]}`.")
    return import_module(f"trialbook.families.{name}").BY_TASK
