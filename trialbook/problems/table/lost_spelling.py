"""Categories that cannot be told apart once pandas has guessed their type, as it does with a CSV
request. Such a request is refused, since any answer could be that of another value."""

from collections import defaultdict
from contextlib import suppress

import pandas as pd

from trialbook.data.conform import locate
from trialbook.data.levels import BLANKED
from trialbook.errors import InputError
from trialbook.io.cells import listed
from trialbook.models.model import Model

_TRUTH = {"true": 1.0, "false": 0.0}


class LostSpelling:
    def __init__(self, model: Model) -> None:
        self._alike: dict[str, dict[tuple[bool, float], list[str]]] = {}
        self._blanked: dict[str, list[str]] = {}
        profiles = model.profile.columns if model.profile else {}
        for column in model.columns:
            own = profiles.get(column.name)
            if not own or not own.levels:
                continue
            alike = _read_alike(own.levels)
            if alike:
                self._alike[column.name] = alike
            blanked = sorted(BLANKED.intersection(own.levels))
            if blanked and (own.missing or blanked != ["None"]):  # else a gap is taken for None
                self._blanked[column.name] = blanked

    def check(self, frame: pd.DataFrame, may_be_csv: bool) -> None:
        if not (self._alike or self._blanked):
            return
        for name, position in locate(frame.columns, list(self._alike | self._blanked)).items():
            cells = frame.iloc[:, position]
            if name in self._alike:
                self._check_numbers(name, cells)
            if may_be_csv and name in self._blanked:
                self._check_gaps(name, cells)

    def _check_numbers(self, name: str, cells: pd.Series) -> None:
        for cell in cells.tolist():
            if not isinstance(cell, int | float):
                continue
            levels = self._alike[name].get((isinstance(cell, bool), float(cell)))
            if levels:
                raise InputError(
                    f"{name!r} arrived as {cell}, which could be {listed(levels)}: its spelling "
                    "was lost on the way, as in a CSV request. Send it as text, in JSON."
                )

    def _check_gaps(self, name: str, cells: pd.Series) -> None:
        """pandas' CSV reader leaves neither such a word nor Python's None, so either clears it."""
        words = self._blanked[name]
        is_intact = cells.isin(words).any() or any(cell is None for cell in cells.tolist())
        if cells.isna().any() and not is_intact:
            raise InputError(
                f"{name!r} has a gap that could be the value {listed(words)}, which MLflow reads "
                'as a gap in a CSV request. Send the rows as JSON, with "" for a gap.'
            )


def _read_alike(levels: list[str]) -> dict[tuple[bool, float], list[str]]:
    """Group the levels that pandas reads as the same truth value, or the same number."""
    groups = defaultdict(list)
    for level in levels:
        if level.lower() in _TRUTH:
            groups[True, _TRUTH[level.lower()]].append(level)
        elif "_" not in level:
            with suppress(ValueError):
                groups[False, float(level)].append(level)
    return {value: group for value, group in groups.items() if len(group) > 1}
