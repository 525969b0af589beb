"""A saved model behind MLflow's pyfunc interface."""

import logging
import sys
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.types import ParamSpec

from trialbook.errors import InputError, Notice, inert
from trialbook.inspection.answering import Answering
from trialbook.io.cells import as_text
from trialbook.models.forecaster import Forecaster, as_table, refuse_reasons_and_ranks
from trialbook.models.lost_spelling import LostSpelling
from trialbook.tracking.opening import open_model

_LOG = logging.getLogger("trialbook")
_SERVER = "mlflow.pyfunc.scoring_server"  # a module that only a server imports


class _BadRequest(MlflowException, InputError):
    """A server answers this with status 400 and the message; a program can catch a ValueError."""


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self._model = open_model(folder)
        self._lost_spelling = LostSpelling(self._model)
        _let_top_be_a_number()

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Answer a request. Its warnings go to the logger `trialbook`."""
        params = params or {}
        try:
            return self._answers(model_input, params.get("explain", 0), params.get("top") or None)
        except InputError as error:
            raise _BadRequest.invalid_parameter_value(str(error)) from None

    def _answers(self, model_input: Any, explain: Any, top: Any) -> pd.DataFrame:
        given = _plain_records(model_input)
        if self._model.forecasting:
            refuse_reasons_and_ranks(explain, top)
            forecast, notices = Forecaster(self._model).answer(as_table(given))
            _warn(notices)
            return forecast
        answering = Answering(self._model, explain, top)
        frame = self._model.as_frame(given)
        self._lost_spelling.check(frame, may_be_csv=_SERVER in sys.modules)
        scored = answering.read(frame)
        _warn(answering.warnings())
        if top is None:
            return pd.DataFrame(answering.answers(scored), index=frame.index, copy=False)
        kept = answering.likeliest(answering.ranking_scores(scored.outputs))
        answers = {"position": kept} | answering.answers(scored.take(kept))
        return pd.DataFrame(answers, index=frame.index[kept], copy=False)


def _warn(notices: list[Notice]) -> None:
    for notice in notices:
        _LOG.warning("warning [%s]: %s", notice.code, inert(notice.message))


def _plain_records(model_input: Any) -> Any:
    """A server wraps each value of `{"inputs": …}` and `{"instances": …}` in an array."""
    if isinstance(model_input, list):
        return [_plain_records(row) if isinstance(row, dict) else row for row in model_input]
    if isinstance(model_input, dict):
        return {name: _unwrapped(value) for name, value in model_input.items()}
    return model_input


def _unwrapped(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if not value.ndim:
        return value.item()
    return [_unwrapped(cell) for cell in value] if value.dtype == object else value


@cache
def _let_top_be_a_number() -> None:
    """A signature gives a parameter one type, and `top` is 5 as well as "10%". MLflow checks it
    before a model sees the request, so a number is turned into text ahead of that check."""
    ours = ParamSpec("top", "string", "")
    validate = ParamSpec.validate_param_spec

    def validate_as_text(value: Any, param_spec: ParamSpec) -> Any:
        if param_spec == ours and isinstance(value, Real):
            value = as_text(value)
        return validate(value, param_spec)

    setattr(ParamSpec, validate.__name__, staticmethod(validate_as_text))
