"""The files beside a history: the known columns' future, and the forecast that is written."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.errors import InputError
from trialbook.io.options import ReadOptions
from trialbook.io.writing import check_destination
from trialbook.problems.series.cells import with_index
from trialbook.problems.series.history import Layout
from trialbook.settings import Settings

PARTS_FILE = "forecast_parts.csv"  # among a run's artifacts


def read_future(source: Any, layout: Layout, reading: ReadOptions) -> pd.DataFrame:
    """The history's sheet and query do not hold for this table."""
    reading = replace(reading.for_other_file(), sheet=None, query=None)
    header = [*layout.keys, *(column.name for column in layout.known)]
    (grid,) = read_new_rows(with_index(source, layout.keys), reading, header, layout.target.name)
    return frame_of(grid)


def check_outputs(settings: Settings, source: Any) -> None:
    """Refuse, before any work, an --output or --totals that cannot or must not be written."""
    outputs = [Path(path) for path in (settings.output, settings.totals) if path]
    for output in outputs:
        check_destination(output)
        if _is_same_file(output, source) or _is_same_file(output, settings.future):
            raise InputError(f"The forecast would take the place of {output}. Write to a new file.")
    if settings.output and _is_same_file(Path(settings.output), settings.totals):
        raise InputError(f"--output and --totals both name {outputs[0]}. Give each its own file.")


def _is_same_file(output: Path, other: Any) -> bool:
    if not isinstance(other, str | os.PathLike):
        return False
    if output.exists() and os.path.exists(other):
        return output.samefile(other)
    return os.path.realpath(output) == os.path.realpath(other)
