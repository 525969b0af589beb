"""`predict`: a logged model's answers for a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from trialbook.errors import InputError, Notice
from trialbook.io.records import as_frame
from trialbook.io.value_labels import with_plain_cells
from trialbook.io.writing import check_destination
from trialbook.problems.interface import Answers
from trialbook.settings import Settings
from trialbook.tracking.fetching import fetch_model


def predict(
    model_uri: str, source: Any, settings: Settings, warnings: list[Notice], in_pieces: bool = False
) -> Iterator[pd.DataFrame]:
    """Give the result, some rows at a time. `warnings` is complete once the last is taken."""
    if source is None:
        raise InputError("predict needs rows. Give a table's path, or a DataFrame.")
    check_destination(Path(settings.output) if settings.output else None)
    yield from answered(
        fetch_model(model_uri).model.answers(), source, settings, warnings, in_pieces
    )


def answered(
    answers: Answers,
    source: Any,
    settings: Settings,
    warnings: list[Notice],
    in_pieces: bool = False,
) -> Iterator[pd.DataFrame]:
    """The same for a model that is loaded already, as that of `app` is."""
    if not answers.answers_durations:
        settings.refuse(("so_far", "at"), "is for a model that was made with --event")
    pieces = answers.of_table(as_frame(source), settings, warnings, in_pieces)
    yield from map(with_plain_cells, pieces)
