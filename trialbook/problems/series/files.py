"""The files beside a history: the known columns' future, and the forecast that is written."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.errors import InputError
from trialbook.io.options import ReadOptions
from trialbook.problems.series.cells import with_index
from trialbook.problems.series.history import Layout


def read_future(source: Any, layout: Layout, reading: ReadOptions) -> pd.DataFrame:
    """The history's sheet and query do not hold for this table."""
    reading = replace(reading.for_other_file(), sheet=None, query=None)
    header = [column.name for column in (layout.time, *layout.series, *layout.known)]
    (grid,) = read_new_rows(with_index(source, layout.keys), reading, header, layout.target.name)
    return frame_of(grid, reading)


def refuse_to_overwrite(output: Path | None, *inputs: Any) -> None:
    if output is None or not output.exists():
        return
    for given in inputs:
        if (
            isinstance(given, str | os.PathLike)
            and os.path.exists(given)
            and output.samefile(given)
        ):
            raise InputError(f"The forecast would take the place of {output}. Write to a new file.")
