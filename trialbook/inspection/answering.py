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
from trialbook.io.cells import as_text
from trialbook.models.model import Model


class ScoredRows(NamedTuple):
    rows: TypedRows
    outputs: np.ndarray  # calibrated

    def take(self, positions: np.ndarray) -> "ScoredRows":
        return ScoredRows(self.rows.take(positions), self.outputs[positions])


class Answering:
    """A model at work on one batch of rows, which may come in pieces."""

    def __init__(self, model: Model, explain: Any = 0, top: Any = None) -> None:
        self._explain = count_of_reasons(explain)
        if top is not None:
            top_count(top, 1)
        self.model = model
        self.monitor = monitor_of(model)
        self._top = top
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

    def ranking_scores(self, outputs: np.ndarray) -> np.ndarray:
        return self.model.task.ranking_scores(outputs, self.model.decision)

    def likeliest(self, scores: np.ndarray) -> np.ndarray:
        """Give the positions of the rows that `top` keeps, the likeliest first."""
        return np.argsort(-scores, kind="stable")[: top_count(self._top, len(scores))]

    def answers(self, scored: ScoredRows) -> dict[str, Any]:
        columns = self.model.output_columns(*scored)
        if self._explain:
            why = reasons(self.model, scored.rows, scored.outputs, self._explain)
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
