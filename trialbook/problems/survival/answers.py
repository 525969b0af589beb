"""Each row's curve: from its start or, with --so-far, from where it stands."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform, locate, row_numbers_of
from trialbook.data.loading import resolve
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.inspection.answering import Answering, ScoredRows
from trialbook.io.cells import as_text, counted, rows_named
from trialbook.models.model import Model
from trialbook.problems.survival.task import Survival
from trialbook.problems.table.answers import TableAnswers


class Remaining(Answering):
    """Its rows' outputs are followed by how long each has lasted, and by whether it has ended."""

    def __init__(
        self, model: Model, explain: Any, top: Any, rank_by: str | None, so_far: Any
    ) -> None:
        super().__init__(model, explain, top, rank_by)
        assert isinstance(model.task, Survival)
        self._task = model.task
        self._so_far = so_far
        self._beyond = 0  # rows that have an answer missing

    def read(self, frame: pd.DataFrame) -> ScoredRows:
        rows, outputs = super().read(frame)
        names = [str(name) for name in frame.columns]
        so_far = self._durations(frame, resolve(self._so_far, names, "--so-far"))
        endings = self._task.endings
        place = locate(names, [endings.column]).get(endings.column)
        ended = np.zeros(len(frame)) if place is None else endings.read(frame.iloc[:, place]) == 1
        return ScoredRows(rows, np.column_stack([outputs, so_far, ended]))

    def usual_scores(self, outputs: np.ndarray) -> np.ndarray:
        """Give the endings per unit of time. What is left would put the oldest rows first."""
        left, chances = self._left(outputs, [np.inf], up_to_horizon=True)
        rates = np.divide(1 - chances[0], left, out=np.full(len(left), -1.0), where=left > 0)
        return np.nan_to_num(rates, nan=-1)

    def answers(self, scored: ScoredRows, cells: pd.DataFrame | None = None) -> dict[str, Any]:
        answers = super().answers(scored, cells)
        timed = [answers[name] for name in ("prediction", *self._task.at_names)]
        self._beyond += int(np.isnan(timed).any(axis=0).sum())
        return answers

    def output_columns(self, scored: ScoredRows) -> dict[str, Any]:
        of_whole_life = super().output_columns(ScoredRows(scored.rows, scored.outputs[:, :-2]))
        left, chances = self._left(scored.outputs, self._task.at)
        limit = (self._task.timeline.horizon - scored.outputs[:, -2]).clip(0)
        columns = {"prediction": left, "prediction_limit": limit}
        columns |= dict(zip(self._task.at_names, chances, strict=True))
        return columns | {
            name: of_whole_life[name] for name in of_whole_life if name not in columns
        }

    def warnings(self) -> list[Notice]:
        message = (
            f"The training rows show nothing beyond {as_text(self._task.timeline.horizon)}, so "
            f"answers that lie further are left empty, in {counted(self._beyond, 'row')}."
        )
        beyond = [Notice("beyond_the_data", str(self._so_far), message)] if self._beyond else []
        return [*beyond, *super().warnings()]

    def _left(
        self, outputs: np.ndarray, further: Any, up_to_horizon: bool = False
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Give the mean time that is left, and the chance of lasting each `further` time more."""
        timeline = self._task.timeline
        curves = outputs[:, :-2]
        so_far = outputs[:, -2]
        has_ended = outputs[:, -1] == 1
        reached = timeline.survival_at(curves, so_far).clip(1e-300)

        def answer(values: np.ndarray, is_shown: np.ndarray) -> np.ndarray:
            return np.where(has_ended, 0.0, np.where(is_shown, values / reached, np.nan))

        left = answer(timeline.mean_after(curves[:, 1:], so_far), so_far < timeline.horizon)
        chances = []
        for time in further:
            is_shown = (so_far + time <= timeline.horizon) | up_to_horizon
            chances.append(answer(timeline.survival_at(curves, so_far + time), is_shown).clip(0, 1))
        return left, chances

    def _durations(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        durations = conform(frame, [Column(name, "number", spelling=self._task.spelling)])[0][name]
        faulty = row_numbers_of(frame)[~(durations >= 0)]
        if len(faulty):
            raise InputError(
                f"--so-far {name!r} is empty or negative in {rows_named(faulty)}. Give every row "
                "the time that it has lasted, which is 0 for a new one."
            )
        return durations


class SurvivalAnswers(TableAnswers):
    answers_durations = True

    def schema(self) -> dict[str, Any]:
        schema = super().schema()
        schema["params"]["top"] = "N or SHARE%: only the rows that are likeliest to end soon"
        schema["params"]["so_far"] = "the column that says how long each row has lasted already"
        return schema

    def check_export(self) -> None:
        raise InputError(
            "An export cannot carry a survival curve. Serve it with `mlflow models serve`."
        )

    def answering(self, options: Mapping[str, Any]) -> Answering:
        model = self.model
        assert isinstance(model.task, Survival)
        if options.get("at"):
            model = replace(model, task=model.task.answering_at(options["at"]))
        asked = (options["explain"], options["top"], options.get("rank_by"))
        if options.get("so_far") is None:
            return Answering(model, *asked)
        return Remaining(model, *asked, options["so_far"])


ANSWERS = SurvivalAnswers
