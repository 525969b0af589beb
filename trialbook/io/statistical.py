"""The files of Stata, SPSS and SAS → Grid, by ReadStat."""

import mmap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from trialbook.errors import InputError
from trialbook.io import limits
from trialbook.io.cells import as_text, folded, is_gap, listed
from trialbook.io.grid import Expectation, Grid
from trialbook.io.options import ReadOptions
from trialbook.io.records import from_frame
from trialbook.io.statistical_times import as_times
from trialbook.io.value_labels import as_labels, as_numbers, has_labels, is_scale, with_labels

_RECORD_BYTES = 80  # of a transport file
_TABLE_START = b"HEADER RECORD*******MEMB"
_READERS: dict[str, Callable[..., Any]] = {
    "Stata": pyreadstat.read_dta,
    "SPSS": pyreadstat.read_sav,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}


def read_statistical(
    title: str, path: Path, name: str, options: ReadOptions, expected: Expectation
) -> Grid:
    """Read a file of one of these programs. What it declares missing is missing."""
    if title == "SAS transport":
        _check_transport(path, name)
    frame, facts = _read(title, path, name, options.encoding)
    columns = {column: _column(title, cells, facts) for column, cells in frame.items()}
    grid = from_frame(pd.DataFrame(columns), name, expected)
    grid.notes = [f"Read as {title}."]
    _settle_labels(grid, options, expected)
    return grid


def _check_transport(path: Path, name: str) -> None:
    """The file does not count its rows, so ReadStat takes for rows whatever there is."""
    if path.stat().st_size % _RECORD_BYTES:
        raise InputError(f"{name} is cut short. Copy it again.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(_TABLE_START) != content.rfind(_TABLE_START):
            raise InputError(f"{name} holds several tables. Save the one that you need alone.")


def _read(title: str, path: Path, name: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    read = _READERS[title]
    try:
        _, facts = read(path, encoding=encoding, metadataonly=True)
        limits.check_shape(name, facts.number_rows or 0, facts.number_columns)
        return read(path, encoding=encoding, disable_datetime_conversion=True)
    except UnicodeDecodeError:
        if encoding:
            raise
        return _read(title, path, name, "latin1")  # a transport file does not name its encoding


def _column(title: str, cells: pd.Series, facts: Any) -> pd.Series:
    stored_as = facts.readstat_variable_types[cells.name]
    labels = facts.variable_value_labels.get(cells.name)
    if stored_as == "string":
        return cells.replace(labels) if labels else cells
    numbers = cells.astype("float64")
    times = as_times(title, numbers, facts.original_variable_types[cells.name] or "")
    if times is not None:
        return times
    if stored_as == "float":
        numbers = numbers.astype("float32")
    elif stored_as != "double":
        numbers = numbers.astype("Int64")
    labelled = with_labels(numbers, labels) if labels else numbers
    return labelled if has_labels(labelled) else numbers


def _settle_labels(grid: Grid, options: ReadOptions, expected: Expectation) -> None:
    """Read each labelled column as numbers or as labels, unless its kind comes from elsewhere."""
    target = folded(expected.target or grid.names[-1])
    stated = set(map(folded, options.kind))
    for position, (name, cells) in enumerate(zip(grid.names, grid.cells, strict=True)):
        if not has_labels(cells):
            continue
        is_target = folded(name) == target
        kind_is_known = bool(expected.names) or folded(name) in stated
        if is_scale(cells):
            grid.categories.discard(name)
            if is_target or not kind_is_known:
                grid.cells[position] = as_numbers(cells)
                _note_gaps(grid, name, cells)
        elif not (is_target or kind_is_known):  # --task decides for a target
            grid.cells[position] = as_labels(cells)


def _note_gaps(grid: Grid, name: str, cells: pd.Series) -> None:
    gaps = [as_text(level) for level in cells.cat.categories if is_gap(level)]
    if gaps:
        grid.notes.append(f"Read as missing in {name!r}: the codes labelled {listed(gaps)}.")
