"""An export is run in ONNX Runtime, and must answer as the model does, before it is written."""

from typing import NamedTuple

import numpy as np
import onnxruntime

from trialbook.errors import InputError
from trialbook.models.model import Model
from trialbook.onnx_graph.trial_rows import as_typed, trial_rows
from trialbook.onnx_graph.whole_model import Converted
from trialbook.tasks.classification.decision import ClassDecision

TOLERANCE = 1e-5  # of a probability; of a number, this share of the target's spread
_ROWS_AT_ONCE = 250  # a graph keeps every row's one-hot columns and kernel values in memory


class Agreement(NamedTuple):
    rows: int
    largest_difference: float


def check_export(model: Model, converted: Converted, content: bytes) -> Agreement:
    inputs = trial_rows(model, converted)
    rows = as_typed(inputs, model.columns)
    answers = run_onnx(content, inputs)
    expected = model.outputs(rows)
    decision = model.decision
    # What jumps at a threshold follows from the file's own outputs, which may lie a hair beyond it.
    if isinstance(decision, ClassDecision):
        found = answers["probabilities"]
        differences = {"probabilities": np.abs(found - expected)}
        differences["prediction"] = answers["prediction"] != model.task.own_labels(
            decision.labels(found)
        )
        if decision.cut is not None:
            differences["prediction_set"] = answers["prediction_set"] != decision.sets(found)
    else:
        spreads = model.profile.output_spreads if model.profile else []
        unit = max(*spreads, float(np.median(np.abs(expected - np.median(expected)))), 1e-300)
        columns = model.output_columns(rows, answers["prediction"][:, None])
        columns["prediction"] = expected[:, 0]
        differences = {
            name: np.abs(answers[name] - values) / (unit + np.abs(values - np.median(values)))
            for name, values in columns.items()
        }
    for name, difference in differences.items():
        if not (difference <= TOLERANCE).all():
            raise InputError(
                f"The export was not written: in ONNX Runtime {onnxruntime.__version__} its {name} "
                f"differs from the model's, by up to {float(difference.max()):.2g}. Serve this "
                "model with `mlflow models serve`, and report this as a fault of trialbook."
            )
    return Agreement(len(rows), max(float(values.max()) for values in differences.values()))


def run_onnx(content: bytes, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    count = len(next(iter(inputs.values())))
    parts = [
        session.run(
            None, {name: values[at : at + _ROWS_AT_ONCE] for name, values in inputs.items()}
        )
        for at in range(0, count, _ROWS_AT_ONCE)
    ]
    return {
        output.name: np.concatenate([part[at] for part in parts])
        for at, output in enumerate(session.get_outputs())
    }
