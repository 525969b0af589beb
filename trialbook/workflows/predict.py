"""`predict`: a table's own rows and columns, followed by a logged model's answers."""

from pathlib import Path
from typing import Any

import pandas as pd

from trialbook.data.loading import read_rows
from trialbook.errors import InputError, Notice
from trialbook.io.options import ReadOptions
from trialbook.io.writing import check_destination, write_table
from trialbook.tracking.fetching import fetch_model


def predict(
    model_uri: str, source: Any, output: Path | None, reading: ReadOptions
) -> tuple[pd.DataFrame, list[Notice]]:
    if source is None:
        raise InputError("predict needs rows. Give a table's path, or a DataFrame.")
    check_destination(output)
    model = fetch_model(model_uri)
    rows = read_rows(source, model.columns, reading, model.header, target=model.target)
    warnings = [Notice(**fields) for fields in rows.attrs.pop("warnings", [])]
    answers = model.predict(rows)
    if isinstance(source, pd.DataFrame):  # it comes back with its own index, labels and types
        rows, answers = source, answers.set_axis(source.index)
    suffix = ""
    while any(f"{name}{suffix}" in rows.columns for name in answers.columns):
        suffix += "_new"
    if suffix:
        message = f"The table already has predictions, so the new columns' names end in {suffix}."
        warnings.append(Notice("columns_renamed", None, message))
    result = pd.concat([rows, answers.add_suffix(suffix)], axis=1)
    if output:
        write_table(result, output)
    return result, warnings
