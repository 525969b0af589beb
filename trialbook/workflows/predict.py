"""`predict`: a table's own rows and columns, followed by a logged model's answers."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.data.rows import TypedRows
from trialbook.errors import InputError, Notice
from trialbook.inspection.answering import Answering, ScoredRows
from trialbook.io.options import ReadOptions
from trialbook.io.records import as_frame
from trialbook.io.writing import check_destination, check_in_place
from trialbook.models.forecaster import Forecaster, refuse_reasons_and_ranks
from trialbook.runtime.progress import say
from trialbook.series.files import read_future, refuse_to_overwrite
from trialbook.tracking.fetching import fetch_model


class _Piece(NamedTuple):
    cells: pd.DataFrame  # as written
    scored: ScoredRows


def predict(
    model_uri: str,
    source: Any,
    output: Path | None,
    reading: ReadOptions,
    warnings: list[Notice],
    explain: int = 0,
    top: Any = None,
    in_pieces: bool = False,
    future: Any = None,
) -> Iterator[pd.DataFrame]:
    """Give the result, some rows at a time. `warnings` is complete once the last is taken."""
    if source is None:
        raise InputError("predict needs rows. Give a table's path, or a DataFrame.")
    source = as_frame(source)
    check_destination(output)
    model = fetch_model(model_uri).model
    if model.forecasting:
        refuse_reasons_and_ranks(explain, top)
        refuse_to_overwrite(output, source, future)
        yield _forecast(Forecaster(model), source, future, reading, warnings)
        return
    if future is not None:
        raise InputError("--future is for a model made by `forecast`. Leave it out.")
    answering = Answering(model, explain, top)

    def read_pieces() -> Iterator[_Piece]:
        for grid in read_new_rows(source, reading, model.header, model.target, in_pieces):
            check_in_place(source, output, grid, top is not None)
            warnings.extend(notice for notice in grid.warnings if notice not in warnings)
            cells = frame_of(grid, reading)
            scored = answering.read(cells)
            cells.attrs = {}
            if isinstance(source, pd.DataFrame):  # it keeps its own index, labels and types
                cells = source.iloc[grid.row_numbers - 1]
            yield _Piece(cells, scored)

    pieces = read_pieces()
    if top is not None:
        pieces = iter([_likeliest(pieces, answering)])
        if in_pieces:
            say(f"The rows are ranked by {answering.ranked_by}, the highest first.")
    suffix = ""
    for cells, scored in pieces:
        answers = pd.DataFrame(answering.answers(scored), index=cells.index)
        while any(f"{name}{suffix}" in cells.columns for name in answers.columns):
            suffix += "_new"
        yield pd.concat([cells, answers.add_suffix(suffix)], axis=1)
    if suffix:
        message = f"The table already has predictions, so the new columns' names end in {suffix}."
        warnings.append(Notice("columns_renamed", None, message))
    warnings += answering.warnings()


def _forecast(
    forecaster: Forecaster, source: Any, future: Any, reading: ReadOptions, warnings: list[Notice]
) -> pd.DataFrame:
    model = forecaster.model
    (grid,) = read_new_rows(source, reading, model.header, model.target)
    if future is not None:
        future = read_future(future, forecaster.forecasting.design.layout, reading)
    forecast, notices = forecaster.answer(frame_of(grid, reading), future)
    warnings += [*grid.warnings, *notices]
    return forecast


def _likeliest(pieces: Iterator[_Piece], answering: Answering) -> _Piece:
    """Which rows are kept is known only after the last piece, so the pieces wait in a file."""
    with tempfile.TemporaryFile() as waiting:
        scores = []
        for cells, scored in pieces:
            scores.append(answering.ranking_scores(scored.outputs))
            pickle.dump((cells, scored.rows.to_frame(), scored.outputs), waiting)
        likeliest = answering.likeliest(np.concatenate(scores))
        is_kept = np.zeros(sum(map(len, scores)), bool)
        is_kept[likeliest] = True
        waiting.seek(0)
        kept_parts = []
        for kept in np.split(is_kept, np.cumsum([len(piece) for piece in scores])[:-1]):
            kept_parts.append([part[kept] for part in pickle.load(waiting)])
    kept_cells, kept_rows, kept_outputs = zip(*kept_parts, strict=True)
    texts = [
        column.name for column in answering.model.columns if column.kind in ("category", "text")
    ]
    typed = pd.concat(kept_rows, ignore_index=True).astype(dict.fromkeys(texts, "category"))
    order = np.sort(likeliest).searchsorted(likeliest)
    in_file_order = ScoredRows(TypedRows.of(typed), np.vstack(kept_outputs))
    return _Piece(pd.concat(kept_cells).iloc[order], in_file_order.take(order))
