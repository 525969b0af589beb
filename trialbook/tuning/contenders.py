"""The families, estimators and search functions that a comparison is among."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, count
from typing import Any

from trialbook.errors import InputError
from trialbook.families.family import Shape
from trialbook.families.registry import (
    BASELINE,
    BLEND,
    CUSTOM,
    default_families,
    families_for,
    family_name,
    get_family,
)
from trialbook.settings import Settings
from trialbook.tasks.task import Task
from trialbook.tuning.space import Space


def spaces_to_compare(given: Any, task: Task, shape: Shape, settings: Settings) -> list[Space]:
    """Give our families in their usual order, and then the user's own estimators and functions,
    which a mapping may name. With none given, all of ours that serve the table."""
    shape = replace(shape, in_comparison=True)
    named = _with_names(given)
    known = families_for(task.name)
    ours = {family_name(model, known) for _, model in named if isinstance(model, str)}
    if not named:
        usual = [get_family(name, task.name) for name in default_families(task.name)]
        ours = {family.name for family in usual if shape.columns <= family.most_columns}
    spaces = [
        Space.of_family(get_family(name, task.name), shape, {}) for name in known if name in ours
    ]
    for name, model in named:
        if not isinstance(model, str):
            label = _label(name, model, [*known, *(space.name for space in spaces)])
            spaces.append(Space.of_estimator(model, task, shape, {}, label))
    _check_device(spaces, settings)
    return spaces


def names_among(given: Any) -> list[str]:
    """Give the names of the families that are asked for, with `custom` for a user's own."""
    return [model.lower() if isinstance(model, str) else CUSTOM for _, model in _with_names(given)]


def _with_names(given: Any) -> list[tuple[Any, Any]]:
    if isinstance(given, Mapping):
        return list(given.items())
    if given is None:
        return []
    is_one = isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable)
    return [(None, model) for model in ([given] if is_one else given)]


def _label(name: Any, model: Any, taken: list[str]) -> str:
    """Make a name for a user's own model that no other row of the leaderboard has."""
    if isinstance(model, type) or not (callable(model) or hasattr(model, "fit")):
        raise InputError(
            f"families has {model!r}. Give names, instances of estimators, or functions from an "
            "Optuna trial to one."
        )
    name = str(name or getattr(model, "__name__", type(model).__name__))
    stem = re.sub(r"[^\w-]+", "", name, flags=re.ASCII) or CUSTOM
    labels = chain([stem], (f"{stem}_{number}" for number in count(2)))
    return next(label for label in labels if label not in {BASELINE, BLEND, *taken})


def _check_device(spaces: list[Space], settings: Settings) -> None:
    able = [space.family for space in spaces if space.family.runs_on_gpu]
    if settings.device != "cpu" and not able:
        raise InputError(
            f"None of these families runs on {settings.device}. Add xgboost, or leave out --device."
        )
    if not settings.scheduler:  # there the workers check
        for family in able:
            family.check_device(settings.device)
