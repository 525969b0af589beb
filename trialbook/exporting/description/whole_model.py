"""A `Model` in a graph: preparations, members, their blend, and the answers."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.errors import InputError
from trialbook.exporting.description.answers import (
    Outputs,
    calibrated_number,
    class_answers,
    decoded,
    number_answers,
)
from trialbook.exporting.description.encoders import can_be_exported, prepared
from trialbook.exporting.description.graph import Graph, Tensor, side_by_side
from trialbook.exporting.description.inputs import Inputs
from trialbook.exporting.description.predictors import Prepared, outputs_of
from trialbook.families.registry import CUSTOM
from trialbook.features.preparation import Preparation
from trialbook.io.cells import as_text, listed, loosely
from trialbook.models.model import ErrorModel, Model
from trialbook.tasks.classification.decision import ClassDecision

_TRUTHS = {"1.0": ["1", "1.0", "true"], "0.0": ["0", "0.0", "false"]}


@dataclass(frozen=True, eq=False)
class Description:
    outputs: Outputs
    levels: dict[str, list[str]]  # that the model knows, of each category
    spellings: dict[str, list[str]]  # that the file takes, of each category
    matrices: dict[Preparation, Prepared]


def describe(model: Model, graph: Graph) -> Description:
    parts: list[Any] = [*model.members, *filter(None, [model.error_model])]
    preparations = list(dict.fromkeys(part.preparation for part in parts))
    _refuse_what_no_format_has(model, preparations)
    levels = _levels(model, preparations)
    most_levels = max(map(len, levels.values()), default=0)
    spellings = {name: _spellings(known) for name, known in levels.items()}
    inputs = Inputs(graph, model.columns, spellings)
    matrices = {
        preparation: Prepared(prepared(preparation, inputs), len(preparation.features), most_levels)
        for preparation in preparations
    }
    mixed: Any = 0
    for member in model.members:
        own = outputs_of(member.predictor, matrices[member.preparation])
        mixed = decoded(member.target, own) * member.weight + mixed

    decision: Any = model.decision
    if isinstance(decision, ClassDecision):
        outputs = class_answers(model.task, decision, mixed)
    else:
        values = calibrated_number(decision, mixed)
        errors = model.error_model
        sizes = _error_sizes(errors, matrices[errors.preparation], values) if errors else None
        outputs = number_answers(decision, values, sizes)
    return Description(outputs, levels, spellings, matrices)


def _refuse_what_no_format_has(model: Model, preparations: list[Preparation]) -> None:
    model.answers().check_export()
    for member in model.members:
        if member.family == CUSTOM:
            raise InputError(
                f"An export cannot carry your own estimator, {type(member.native).__name__}. "
                "Export a model of the built-in families, or serve it with `mlflow models serve`."
            )
    texts = [
        column
        for preparation in preparations
        for encoder in preparation.encoders
        if not can_be_exported(encoder)
        for feature in encoder.features
        for column in feature.columns
    ]
    if texts:
        raise InputError(
            f"An export cannot carry text, and the model reads {listed(dict.fromkeys(texts), 10)} "
            "as words. Train it again with --drop for those columns, or serve it with `mlflow "
            "models serve`."
        )


def _levels(model: Model, preparations: list[Preparation]) -> dict[str, list[str]]:
    """Members that were fitted on different folds know different levels, so gather them all."""
    found: dict[str, dict[str, None]] = {
        column.name: {} for column in model.columns if column.kind in ("category", "text")
    }
    for preparation in preparations:
        for encoder in preparation.encoders:
            for name, levels in getattr(encoder, "levels", {}).items():
                found[name] |= dict.fromkeys(levels)
            for number in getattr(encoder, "numbers", ()):
                if number.levels:
                    found[number.column] |= dict.fromkeys(number.levels)
    return {name: list(levels) for name, levels in found.items()}


def _spellings(levels: list[str]) -> list[str]:
    """Add the ways in which a program writes a level that is a number or true: 1, 1.0, true.

    The model's own code then says which level each stands for, as it does in `predict`.
    """
    spellings = list(levels)
    for level in levels:
        spellings += _TRUTHS.get(loosely(level), [])
        with suppress(ValueError):
            number = float(level)
            if math.isfinite(number):
                spellings += [as_text(number), str(number)]
    return list(dict.fromkeys(spellings))


def _error_sizes(errors: ErrorModel, matrix: Prepared, values: Tensor) -> Tensor:
    mean, scale = errors.answers
    answers = ((values - mean) / scale).clip(-1e30, 1e30).astype(np.float32)
    x = side_by_side([matrix.x, answers])
    predicted = outputs_of(errors.predictor, Prepared(x, matrix.width + 1, 0, matrix.edges))
    return (predicted + 0.05) * errors.typical
