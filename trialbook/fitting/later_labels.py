"""Labels that come in a table of their own, joined to later rows by their identifiers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import locate
from trialbook.data.loading import identify
from trialbook.errors import InputError
from trialbook.io.cells import as_text, listed
from trialbook.io.formats import read_grid
from trialbook.io.grid import Expectation, Grid
from trialbook.io.options import ReadOptions


def join_labels(
    grid: Grid,
    source: Any,
    key: str,
    targets: Sequence[str],
    further: Sequence[str],
    options: ReadOptions,
) -> None:
    """Put the source's targets into the grid, and those of the `further` columns that it lacks."""
    target = targets[0]
    name = identify(source)[0]
    expected = Expectation(target, (key, target), verbatim=True)
    other = read_grid(source, replace(options.for_other_file(), sheet=None), expected)
    lacking = [column for column in further if column not in locate(grid.names, further)]
    places = locate(other.names, [key, *targets, *lacking])
    if key not in places or target not in places:
        raise InputError(
            f"{name} needs the columns {key!r} and {target!r}, and has {listed(other.names, 10)}. "
            "Add or rename what is missing."
        )
    ours = _keys(grid.cells[grid.names.index(key)])
    theirs = _keys(other.cells[places.pop(key)])
    if _without_zeros(ours).nunique() == ours.nunique():  # as a spreadsheet makes 7 of 007
        ours = _without_zeros(ours)
        theirs = _without_zeros(theirs)
    labels = other.cells[places[target]].astype(object).map(as_text).to_numpy()
    pairs = pd.DataFrame({"key": theirs, "label": labels}).drop_duplicates().query("key != ''")
    repeated = pairs["key"][pairs["key"].duplicated()]
    if len(repeated):
        raise InputError(f"{name} gives {listed(repeated)} of {key!r} two labels. Keep one.")
    matches = pd.Index(pairs["key"]).get_indexer(ours)
    if (matches < 0).all():
        raise InputError(
            f"No {key!r} in {name}, such as {listed(theirs[:2])}, is among the table's, such as "
            f"{listed(ours[:2])}. Spell them alike."
        )
    unused = pairs["key"][~pairs["key"].isin(ours)]
    if len(unused) and (matches < 0).any():
        message = (
            f"{len(unused):,} of the {len(pairs):,} labels in {name} are for a {key!r} that no row "
            f"has, such as {listed(unused[:3])}, while some rows have no label. Check that "
            "both tables spell it alike."
        )
        grid.warn("unmatched_labels", key, message)

    outdated = locate(grid.names, [name for name in targets if name in places]).values()
    grid.keep_columns([at for at in range(len(grid.names)) if at not in outdated])
    for column, place in places.items():
        cells = other.cells[place].to_numpy(object)[pairs.index[matches]]
        grid.names.append(column)
        grid.cells.append(pd.Series(np.where(matches < 0, None, cells), dtype=object))


def _keys(cells: pd.Series) -> pd.Series:
    """A whole number is the same identifier as 7 and as 7.0."""
    keys = [re.sub(r"^(\d+)\.0+$", r"\1", as_text(cell)) for cell in cells.tolist()]
    return pd.Series(keys, dtype=object)


def _without_zeros(keys: pd.Series) -> pd.Series:
    return keys.str.replace(r"^0+(\d+)$", r"\1", regex=True)
