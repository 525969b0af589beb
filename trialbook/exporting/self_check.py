"""An export is run on made-up rows, and must answer as the model does, before it is written."""

from typing import NamedTuple

import numpy as np

from trialbook.errors import InputError
from trialbook.exporting.trial_rows import as_typed
from trialbook.models.model import Model
from trialbook.tasks.classification.decision import ClassDecision

Vectors = dict[str, np.ndarray]  # by name, each with a value or several for each row


class Export(NamedTuple):
    """A file that has passed its check."""

    content: bytes
    outputs: list[str]
    checked_rows: int
    largest_difference: float


def checked_difference(
    model: Model, inputs: Vectors, answers: Vectors, runtime: str, tolerance: float
) -> float:
    """Give the largest difference from the model's answers, and refuse one beyond the tolerance.

    That is of a probability, or for a number, a share of the target's spread.
    """
    rows = as_typed(inputs, model.columns)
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
        if not (difference <= tolerance).all():
            raise InputError(
                f"The export was not written: in {runtime} its {name} differs from the model's, "
                f"by up to {float(difference.max()):.2g}. Serve this model with `mlflow models "
                "serve`, and report this as a fault of trialbook."
            )
    return max(float(values.max()) for values in differences.values())


def refuse_clashes(model: Model, outputs: list[str]) -> None:
    for column in model.columns:
        if column.name in outputs:
            raise InputError(
                f"The model's column {column.name!r} has the name of one of the file's outputs. "
                "Rename it, and train the model again."
            )
