"""A saved model behind MLflow's pyfunc interface."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from trialbook.data.rows import TypedRows, is_missing
from trialbook.errors import InputError, Notice, inert
from trialbook.inspection.drift import monitor_of, reliance_of
from trialbook.inspection.reasons import answer_columns, check_explain, ranking_scores, top_count
from trialbook.tracking.opening import open_model

_LOG = logging.getLogger("trialbook")


class _BadRequest(MlflowException, InputError):
    """A server answers this with status 400 and the message; a program can catch a ValueError."""


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self._model = open_model(folder)
        profiles = self._model.profile.columns if self._model.profile else {}
        self._has_none_and_gaps = [
            name
            for name, each in profiles.items()
            if each.missing and "None" in (each.levels or ())
        ]

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Its warnings go to the logger `trialbook`."""
        model = self._model
        params = params or {}
        try:
            frame = model.as_frame(model_input)
            rows, doubts = model.read(frame)
            raw = model.raw_outputs(rows)
            monitor = monitor_of(model)
            index = frame.index
            monitor.add(rows, raw)
            for notice in [
                *doubts,
                *self._blanked(rows),
                *monitor.warnings(partial(reliance_of, model)),
            ]:
                _LOG.warning("warning [%s]: %s", notice.code, inert(notice.message))
            outputs = model.decision.calibrate(raw)
            answers = {}
            if top := params.get("top"):
                best = np.argsort(-ranking_scores(model, outputs), kind="stable")[
                    : top_count(top, len(rows))
                ]
                rows = rows.take(best)
                outputs = outputs[best]
                index = index[best]
                answers = {"position": best}
            answers |= answer_columns(model, rows, outputs, check_explain(params.get("explain", 0)))
        except InputError as error:
            raise _BadRequest.invalid_parameter_value(str(error)) from None
        return pd.DataFrame(answers, index=index, copy=False)

    def _blanked(self, rows: TypedRows) -> Iterator[Notice]:
        for name in (each for each in self._has_none_and_gaps if is_missing(rows[each]).any()):
            message = (
                f"{name!r} has gaps, and in training it had both gaps and the value 'None'. MLflow "
                "reads None in a CSV request as a gap, so send such rows as JSON."
            )
            yield Notice("ambiguous_gaps", name, message)
