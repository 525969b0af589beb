"""A table's own rows and columns, followed by a model's answers."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.loading import frame_of, read_new_rows
from trialbook.data.rows import TypedRows
from trialbook.data.table import Column, given_columns
from trialbook.errors import InputError, Notice
from trialbook.inspection.answering import Answering, ScoredRows
from trialbook.io.cells import listed
from trialbook.io.dialect import DIALECT, Dialect
from trialbook.io.writing import check_in_place
from trialbook.problems.interface import Answers
from trialbook.problems.table.lost_spelling import LostSpelling
from trialbook.problems.table.schema import example_record, schema_of
from trialbook.settings import OF_RELATED, Settings

Completion = Callable[[pd.DataFrame], pd.DataFrame]


class _Piece(NamedTuple):
    cells: pd.DataFrame  # as written
    scored: ScoredRows
    dialect: Dialect
    ranking_scores: np.ndarray | None = None


class TableAnswers(Answers):
    @property
    def columns(self) -> Sequence[Column]:
        return given_columns(self.model.columns)

    @property
    def libraries(self) -> Sequence[str]:
        return ["duckdb"] if self._derived else []

    def schema(self) -> dict[str, Any]:
        return schema_of(self.model, self.columns)

    def example_request(self) -> dict[str, Any]:
        return {"dataframe_records": [example_record(self.model, self.columns)]}

    def check_export(self) -> None:
        if self._derived:
            raise InputError(
                f"An export cannot carry the SQL of {listed(self._derived)}. Add such columns to "
                "the table itself, or serve the model with `mlflow models serve`."
            )

    @property
    def _derived(self) -> list[str]:
        return [column.name for column in self.model.columns if column.formula]

    def of_table(
        self, source: Any, settings: Settings, warnings: list[Notice], in_pieces: bool
    ) -> Iterator[pd.DataFrame]:
        refuse_forecast_options(settings)
        with self.completing(source, settings, warnings) as complete:
            yield from self._answered(source, settings, complete, warnings, in_pieces)

    def answering(self, options: Mapping[str, Any]) -> Answering:
        """`options` are those of `predict`, or a request's parameters."""
        return Answering(self.model, options["explain"], options["top"], options.get("rank_by"))

    def names_beside(self, cells: pd.DataFrame) -> dict[str, str]:
        """Give other names for the answers that are named as an ordinary column of these rows."""
        return {}

    def completing(
        self, source: Any, settings: Settings, warnings: list[Notice]
    ) -> AbstractContextManager[Completion]:
        """Give what adds to some rows the columns that a model works out from other tables."""
        refuse_related_options(settings)
        return nullcontext(lambda rows: rows)

    def _answered(
        self,
        source: Any,
        settings: Settings,
        complete: Completion,
        warnings: list[Notice],
        in_pieces: bool,
    ) -> Iterator[pd.DataFrame]:
        answering = self.answering(vars(settings))
        pieces = self._pieces(source, settings, complete, answering, warnings, in_pieces)
        if answering.is_ranked:
            pieces = iter([_likeliest(pieces, answering)])
            if in_pieces:
                from trialbook.runtime.progress import say  # whose library a server lacks

                ranked_by = settings.rank_by or self.model.task.ranked_by
                say(f"The rows are ranked by {ranked_by}, the highest first.")
        suffix = ""
        for cells, scored, dialect, _ in pieces:
            answers = pd.DataFrame(answering.answers(scored, cells), index=cells.index)
            answers = answers.rename(columns=self.names_beside(cells))
            while any(f"{name}{suffix}" in cells.columns for name in answers.columns):
                suffix += "_new"
            answered = pd.concat([cells, answers.add_suffix(suffix)], axis=1)
            answered.attrs[DIALECT] = dialect
            yield answered
        if suffix:
            message = (
                f"The table already has predictions, so the new columns' names end in {suffix}."
            )
            warnings.append(Notice("columns_renamed", None, message))
        warnings += answering.warnings()

    def of_request(
        self, rows: Any, params: Mapping[str, Any], may_be_csv: bool
    ) -> tuple[pd.DataFrame, list[Notice]]:
        top = params.get("top") or None
        answering = self.answering({"explain": 0, **params, "top": top})
        frame = self.model.as_frame(rows)
        self._lost_spelling.check(frame, may_be_csv)
        scored = answering.read(frame)
        if top is None:
            answers = pd.DataFrame(answering.answers(scored, frame), index=frame.index, copy=False)
        else:
            kept = answering.likeliest(answering.ranking_scores(scored, frame))
            columns = {"position": kept} | answering.answers(scored.take(kept), frame.iloc[kept])
            answers = pd.DataFrame(columns, index=frame.index[kept], copy=False)
        return answers, answering.warnings()

    @cached_property
    def _lost_spelling(self) -> LostSpelling:
        return LostSpelling(self.model)

    def _pieces(
        self,
        source: Any,
        settings: Settings,
        complete: Completion,
        answering: Answering,
        warnings: list[Notice],
        in_pieces: bool,
    ) -> Iterator[_Piece]:
        model = self.model
        output = Path(settings.output) if settings.output else None
        for grid in read_new_rows(source, settings.reading, model.header, model.target, in_pieces):
            check_in_place(source, output, grid, settings.top is not None)
            warnings.extend(notice for notice in grid.warnings if notice not in warnings)
            cells = frame_of(grid)
            completed = complete(cells)
            scored = answering.read(completed)
            scores = answering.ranking_scores(scored, completed) if answering.is_ranked else None
            cells.attrs = {}
            if isinstance(source, pd.DataFrame):  # it keeps its own index, labels and types
                cells = source.iloc[grid.row_numbers - 1]
            yield _Piece(cells, scored, Dialect.of(grid), scores)


def refuse_related_options(settings: Settings) -> None:
    settings.refuse(OF_RELATED, "is for a model that learned from a log or from related tables")


def refuse_forecast_options(settings: Settings) -> None:
    settings.refuse(("future", "totals"), "is for a model made by `forecast`")


def _likeliest(pieces: Iterator[_Piece], answering: Answering) -> _Piece:
    """Which rows are kept is known only after the last piece, so the pieces wait in a file."""
    with tempfile.TemporaryFile() as waiting:
        scores = []
        dialects = []
        for cells, scored, dialect, ranking_scores in pieces:
            scores.append(np.asarray(ranking_scores))
            dialects.append(dialect)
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
    return _Piece(pd.concat(kept_cells).iloc[order], in_file_order.take(order), dialects[0])


ANSWERS = TableAnswers
