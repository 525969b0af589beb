"""`predict`: a table's own rows and columns, followed by a logged model's answers."""

import pickle
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.data.rows import TypedRows
from trialbook.errors import InputError, Notice
from trialbook.inspection.drift import monitor_of, reliance_of
from trialbook.inspection.reasons import answer_columns, check_explain, ranking_scores, top_count
from trialbook.io.options import ReadOptions
from trialbook.io.records import as_frame
from trialbook.io.writing import check_destination, check_in_place
from trialbook.models.model import Model
from trialbook.tracking.fetching import fetch_model


class _Piece(NamedTuple):
    cells: pd.DataFrame  # as written
    rows: TypedRows
    outputs: np.ndarray


def predict(
    model_uri: str,
    source: Any,
    output: Path | None,
    reading: ReadOptions,
    warnings: list[Notice],
    explain: int = 0,
    top: Any = None,
    in_pieces: bool = False,
) -> Iterator[pd.DataFrame]:
    """The result, some rows at a time. `warnings` is complete once the last has been taken."""
    if source is None:
        raise InputError("predict needs rows. Give a table's path, or a DataFrame.")
    source = as_frame(source)
    explain = check_explain(explain)
    if top is not None:
        top_count(top, 1)
    check_destination(output)
    model = fetch_model(model_uri).model
    monitor = monitor_of(model)

    def scored() -> Iterator[_Piece]:
        for grid in read_new_rows(source, reading, model.header, model.target, in_pieces):
            check_in_place(source, output, grid, top is not None)
            frame = frame_of(grid, reading)
            rows, doubts = model.read(frame)
            warnings.extend(
                each for each in dict.fromkeys([*grid.warnings, *doubts]) if each not in warnings
            )
            monitor.add(rows, raw := model.raw_outputs(rows))
            frame.attrs = {}
            # A DataFrame comes back with its own index, labels and types.
            cells = source.iloc[grid.row_numbers - 1] if isinstance(source, pd.DataFrame) else frame
            yield _Piece(cells, rows, model.decision.calibrate(raw))

    for cells, rows, outputs in scored() if top is None else [_likeliest(scored(), model, top)]:
        answers = pd.DataFrame(answer_columns(model, rows, outputs, explain), index=cells.index)
        suffix = ""
        while any(f"{name}{suffix}" in cells.columns for name in answers.columns):
            suffix += "_new"
        yield pd.concat([cells, answers.add_suffix(suffix)], axis=1)
    if suffix:
        message = f"The table already has predictions, so the new columns' names end in {suffix}."
        warnings.append(Notice("columns_renamed", None, message))
    warnings += monitor.warnings(partial(reliance_of, model))


def _likeliest(pieces: Iterator[_Piece], model: Model, top: Any) -> _Piece:
    """Which rows are kept is known only after the last piece, so the pieces wait in a file."""
    with tempfile.TemporaryFile() as waiting:
        scores = []
        for piece in pieces:
            scores.append(ranking_scores(model, piece.outputs))
            pickle.dump((piece.cells, piece.rows.to_frame(), piece.outputs), waiting)
        ranks = np.argsort(np.argsort(-np.concatenate(scores), kind="stable"))
        count = top_count(top, len(ranks))
        parts = []
        waiting.seek(0)
        for own in np.split(ranks, np.cumsum([*map(len, scores)])[:-1]):
            cells, typed, outputs = pickle.load(waiting)
            parts.append((cells[own < count], typed[own < count], outputs[own < count]))
    order = np.argsort(ranks[ranks < count])
    cells, typed, outputs = zip(*parts, strict=True)
    typed = pd.concat(typed, ignore_index=True)
    typed = typed.astype(
        {c.name: "category" for c in model.columns if c.kind in ("category", "text")}
    )
    return _Piece(
        pd.concat(cells).iloc[order], TypedRows.of(typed).take(order), np.vstack(outputs)[order]
    )
