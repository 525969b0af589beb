"""A task, its decision and its target's transform are saved as their fields, in JSON's terms."""

from dataclasses import asdict, is_dataclass, replace
from typing import Any, get_args, get_origin, get_type_hints

from trialbook.tasks.registry import task_named
from trialbook.tasks.task import Decision, TargetTransform, Task


def saved_task(task: Task) -> dict[str, Any]:
    """The chosen metric is left out: it may be a function, and its name is in the run."""
    values = asdict(replace(task, chosen=None))
    del values["chosen"]
    return {"name": task.name} | values


def load_task(saved: dict[str, Any]) -> Task:
    values = dict(saved)
    return _restored(task_named(values.pop("name")), values)


def load_decision(task: Task, saved: dict[str, Any]) -> Decision:
    return _restored(task.decision_type, saved)


def load_target(task: Task, saved: dict[str, Any]) -> TargetTransform:
    return _restored(task.target_type, saved)


def _restored[Stored](kind: type[Stored], saved: dict[str, Any]) -> Stored:
    """Make a dataclass again. A field that an earlier format lacked gets its default."""
    hints = get_type_hints(kind)
    return kind(**{name: _as_hinted(hints[name], value) for name, value in saved.items()})


def _as_hinted(hint: Any, value: Any) -> Any:
    """JSON has made lists of tuples, and mappings of dataclasses."""
    for option in (hint, *get_args(hint)):
        if isinstance(value, list) and get_origin(option) is tuple:
            return tuple(value)
        if isinstance(value, dict) and isinstance(option, type) and is_dataclass(option):
            return _restored(option, value)
    return value
