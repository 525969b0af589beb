"""A saved model behind MLflow's pyfunc interface."""

import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from trialbook.errors import InputError, inert
from trialbook.tracking.opening import open_model

_LOG = logging.getLogger("trialbook")
_SERVER = "mlflow.pyfunc.scoring_server"  # a module that only a server imports


class _BadRequest(MlflowException, InputError):
    """A server answers this with status 400 and the message; a program can catch a ValueError."""


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self._answers = open_model(folder).answers()

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Answer a request. Its warnings go to the logger `trialbook`."""
        params = {name: value for name, value in (params or {}).items() if value != ""}
        try:
            answers, notices = self._answers.of_request(
                _plain_records(model_input), params, may_be_csv=_SERVER in sys.modules
            )
        except InputError as error:
            raise _BadRequest.invalid_parameter_value(str(error)) from None
        for notice in notices:
            _LOG.warning("warning [%s]: %s", notice.code, inert(notice.message))
        return answers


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
