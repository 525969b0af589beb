"""New rows → a model's answers, on the one path that files, programs and servers all take."""

import math
import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.errors import InputError, Notice
from trialbook.inspection.drift import monitor_of, reliance_of
from trialbook.inspection.reasons import count_of_reasons, reasons
from trialbook.io.cells import as_text, counted
from trialbook.models.model import Model


class ScoredRows(NamedTuple):
    rows: TypedRows
    outputs: np.ndarray  # calibrated

    def take(self, positions: np.ndarray) -> ScoredRows:
        return ScoredRows(self.rows.take(positions), self.outputs[positions])


class Answering:
    """A model at work on one batch of rows, which may come in pieces."""

    def __init__(
        self, model: Model, explain: Any = 0, top: Any = None, rank_by: str | None = None
    ) -> None:
        self._explain = count_of_reasons(explain)
        if top is not None:
            top_count(top, 1)
        self.model = model
        self.monitor = monitor_of(model)
        self.is_ranked = top is not None or rank_by is not None
        self._top = "100%" if top is None else top
        self._rank_by = rank_by
        self._of_reading: dict[Notice, None] = {}

    def read(self, frame: pd.DataFrame) -> ScoredRows:
        rows, of_reading = self.model.read(frame)
        self._of_reading |= dict.fromkeys(of_reading)
        return ScoredRows(rows, self.model.decision.calibrate(self.raw_outputs(rows)))

    def raw_outputs(self, rows: TypedRows) -> np.ndarray:
        """Apply the model to rows that are typed already, and watch them for drift."""
        raw = self.model.raw_outputs(rows)
        self.monitor.add(rows, raw)
        return raw

    def ranking_scores(self, scored: ScoredRows, cells: pd.DataFrame) -> np.ndarray:
        """`cells` are all the rows' columns, as written."""
        if self._rank_by is None:
            return self.usual_scores(scored.outputs)
        from trialbook.inspection.stakes import stakes  # whose library a server lacks

        scores, of_reading = stakes(self._rank_by, self.output_columns(scored), scored.rows, cells)
        self._of_reading |= dict.fromkeys(of_reading)
        return scores

    def usual_scores(self, outputs: np.ndarray) -> np.ndarray:
        return self.model.task.ranking_scores(outputs, self.model.decision)

    def likeliest(self, scores: np.ndarray) -> np.ndarray:
        """Give the positions of the rows that `top` keeps, the highest score first."""
        unscored = int(np.isnan(scores).sum())
        if unscored:
            message = (
                f"--rank-by is empty for {counted(unscored, 'row')} of {len(scores):,}, which "
                "come last. To rank them, give their gaps a value, as in coalesce(spend, 0)."
            )
            self._of_reading[Notice("rows_not_ranked", None, message)] = None
        return np.argsort(-scores, kind="stable")[: top_count(self._top, len(scores))]

    def output_columns(self, scored: ScoredRows) -> dict[str, Any]:
        return self.model.output_columns(*scored)

    def answers(self, scored: ScoredRows, cells: pd.DataFrame | None = None) -> dict[str, Any]:
        """With the rows' `cells`, reasons show values as those are written."""
        columns = self.output_columns(scored)
        if self._explain:
            outputs = scored.outputs[:, : self.model.task.n_outputs]
            why = reasons(self.model, scored.rows, outputs, self._explain, cells, self.is_ranked)
            if why.keys() & columns.keys():  # a treatment may be named 1
                why = {re.sub("^effect", "reason_effect", name): why[name] for name in why}
            columns |= why
        return columns

    def drift(self) -> list[Notice]:
        return self.monitor.warnings(partial(reliance_of, self.model))

    def warnings(self) -> list[Notice]:
        """Give the warnings about how the rows so far were read, and their drift."""
        return [*self._of_reading, *self.drift()]


def top_count(top: Any, rows: int) -> int:
    """Say how many rows `--top N`, `--top SHARE%` or a share below 1 keeps."""
    text = as_text(top).replace(" ", "")
    share = 0.0
    if re.fullmatch(r"\d*\.?\d+%", text):
        share = float(text[:-1]) / 100
    elif re.fullmatch(r"0?\.\d+|[\d.]+e-\d+", text):
        share = float(text)
    if 0 < share <= 1:
        return math.ceil(round(share * rows, 9))  # lest 7% of 100 rows come to a little over 7
    if text.isdecimal() and int(text):
        return min(int(text), rows)
    raise InputError(
        f"--top {top} is not understood. Give a number of rows, or a share such as 10%."
    )
