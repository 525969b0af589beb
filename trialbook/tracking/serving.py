"""A saved model behind MLflow's pyfunc interface."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from trialbook.errors import InputError
from trialbook.models.model import Model
from trialbook.models.saved import load_model


class _BadRequest(MlflowException, InputError):
    """A server answers this with status 400 and the message; a program can catch a ValueError."""


def open_model(folder: Path) -> Model:
    def load_estimator(path: Path) -> Any:
        import mlflow.sklearn

        return mlflow.sklearn.load_model(str(path))

    return load_model(folder, load_estimator)


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self._model = open_model(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self._model.predict(self._as_frame(model_input))
        except InputError as error:
            raise _BadRequest.invalid_parameter_value(str(error)) from None

    def _as_frame(self, rows: Any) -> pd.DataFrame:
        """Requests come as a frame, as columns by name, as one record, or as a list of rows."""
        if isinstance(rows, pd.DataFrame):
            return rows
        if isinstance(rows, dict):
            return pd.DataFrame(
                {name: np.atleast_1d(np.array(v, object)) for name, v in rows.items()}
            )
        frame = pd.DataFrame(list(rows))
        features = [name for name in self._model.header if name != self._model.target]
        if isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] == len(features):
            frame.columns = features
        return frame
