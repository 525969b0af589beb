"""A study's definition: all that must stay the same for old and new trials to be comparable.

It is stored under keys that never change. The words for a user are made from them here.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from trialbook.errors import InputError
from trialbook.fitting.dataset import Dataset
from trialbook.options.declaration import STUDY
from trialbook.settings import OPTIONS
from trialbook.tuning.space import Space

Definition = dict[str, Any]

_WORDS = {
    "command": "the command",
    "families": "the list of families",
    "digest": "the table's digest",
    "features": "the list of features",
    "texts": "the list of texts",
    "split_rows": "the split",
    "fold_windows": "the number of windows in a fold",
    "positive": "the positive class",
    "spaces": "the space of",
    "fixed": "what is fixed in",
    "function": "the space's",
}
_BY_NAME = ("spaces", "fixed", "function")  # these hold a value for each family or parameter

# Formats 1 and 2 stored phrases. These are fixed for good, however the words above change.
_FORMER_KEYS = {
    "the command": "command",
    "the list of families": "families",
    "the table's digest": "digest",
    "the target": "target",
    "the list of features": "features",
    "the list of texts": "texts",
    "the split": "split_rows",
    "the positive class": "positive",
}
_FORMER_PREFIXES = {"the space of ": "spaces", "what is fixed in ": "fixed"}


def define(dataset: Dataset, spaces: Sequence[Space], command: str) -> Definition:
    table = dataset.table
    task = dataset.task
    options = {
        name: dataset.settings[name] for name, option in OPTIONS.items() if option.defines == STUDY
    }
    return options | {
        "command": command,
        "target": table.target,
        "families": [space.name for space in spaces],
        "digest": table.digest,
        "features": [column.name for column in table.features],
        "texts": [name for name, kind in table.reading.kind.items() if kind == "text"] or None,
        "split_rows": f"{len(dataset.split.train)} + {len(dataset.split.test)} rows",
        "fold_windows": dataset.fold_windows,
        "positive": task.positive_class,
        "metric": task.metric.name,
        "cost": task.costs or dataset.settings.cost,
        "monotone": dataset.settings.monotone or None,
        "spaces": {space.name: space.stored_ranges() for space in spaces},
        "fixed": {space.name: space.stored_fixed() for space in spaces},
    }


def migrated(stored: Definition, format: int) -> Definition:
    """Give a stored definition under today's keys. The study's own record is left as it is."""
    if format >= 3:
        return stored
    definition: Definition = {"spaces": {}, "fixed": {}}
    for phrase, value in stored.items():
        prefix = next(filter(phrase.startswith, _FORMER_PREFIXES), None)
        if prefix:
            definition[_FORMER_PREFIXES[prefix]][phrase.removeprefix(prefix)] = value
        elif phrase in _FORMER_KEYS:
            definition[_FORMER_KEYS[phrase]] = value
        else:  # a flag, such as --test-size
            definition[phrase.removeprefix("--").replace("-", "_")] = value
    return definition


def refuse_differences(study: str, stored: Definition, given: Definition) -> None:
    differences = [
        f"{what} was {_in_words(before)} and is now {_in_words(now)}"
        for what, before, now in _side_by_side(stored, given)
        if before != now
    ]
    if differences:
        raise InputError(
            f"The study {study!r} cannot be resumed, because its trials would not be comparable: "
            f"{'; '.join(differences)}. Use the earlier settings, or another --study name."
        )


def _in_words(value: Any) -> str:
    return "not given" if value is None else str(value)[:200]


def _side_by_side(stored: Definition, given: Definition) -> Iterator[tuple[str, Any, Any]]:
    """Give each entry's words and its two values. An option that a study lacks was not given."""
    for key, now in given.items():
        if key in _BY_NAME:
            for name, before in stored[key].items():
                yield f"{_WORDS[key]} {name}", before, now.get(name)
        else:
            yield _WORDS.get(key) or OPTIONS[key].flag, stored.get(key), now
