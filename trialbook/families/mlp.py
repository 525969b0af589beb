"""The family of small neural nets. `network_learner.py` trains one."""

import math
from dataclasses import replace

from trialbook.families.family import MANY_CLASSES, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import LINEAR_OPTIONS
from trialbook.families.network import NetworkPredictor
from trialbook.families.network_learner import NetworkLearner, batch_size
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    Parameter,
    Params,
    Range,
    choice,
    count,
    positive,
    settings_from,
)
from trialbook.families.resources import Resources
from trialbook.families.stepwise import Learner, StepwiseFamily
from trialbook.features.encoder import Encoding

_FEWEST_USEFUL_EPOCHS = 15  # on all rows, these beat many more on a sample
_MOST_PIECEWISE_NUMBERS = 100


class NeuralNet(StepwiseFamily):
    name = "mlp"
    parameters = {
        "width": count(128, high=4096),
        "depth": count(2, high=10),
        "lr": positive(0.01),
        "dropout": Parameter(0.1, float, high=0.9),
        "weight_decay": Parameter(0.1, float, high=100),
        "epochs": count(20),
        "class_weight": CLASS_WEIGHT,
    }
    options = {
        "activation": choice("relu", "silu"),
        "batch_size": count(None, high=65_536),
        **LINEAR_OPTIONS,
    }
    predictor = NetworkPredictor
    complexity = 8
    has_local_minima = True
    large_fits_use_threads = False
    holds_the_gil = True
    steps_name = "epochs"
    encoding_of_rows = Encoding(numbers="robust", categories="target", text="compact")

    def encodings(self, shape: Shape) -> dict[str, Range]:

        ranges = super().encodings(shape)
        numbers = shape.columns - shape.categories
        has_some = 0 < numbers <= _MOST_PIECEWISE_NUMBERS
        # For a number, a net without the pieces takes several times the epochs, and does worse.
        order = ("piecewise",) if shape.classes == 1 else ("robust", "piecewise")
        ranges["number_encoding"] = Range(choices=order, usual=has_some)
        categories = ranges["category_encoding"]
        without_plain = tuple(choice for choice in categories.choices if choice != "plain")
        ranges["category_encoding"] = replace(categories, choices=without_plain)
        return ranges

    def search_defaults(self, shape: Shape, fixed: Params) -> Params:
        """A smooth activation suits a number, and gains nothing for classes."""
        smooth = {"activation": "silu"} if shape.classes == 1 else {}
        return super().search_defaults(shape, fixed) | smooth

    def first_trials(self, shape: Shape) -> list[Params]:
        names = ("lr", "dropout", "weight_decay", "width", "depth")
        if shape.classes == 1:
            first = [(0.008, 0.1, 0.1, 128, 2), (0.008, 0.0, 0.3, 96, 3)]
        elif shape.classes >= MANY_CLASSES:
            first = [(0.02, 0.1, 0.03, 256, 2), (0.026, 0.003, 0.022, 78, 3)]
        else:
            first = [(0.02, 0.1, 0.1, 128, 2), (0.026, 0.003, 0.022, 78, 3)]
        settings = settings_from(
            names, *first, (0.0082, 0.31, 0.51, 209, 1), (0.0039, 0.063, 0.009, 127, 1)
        )
        if shape.columns > shape.rows:  # any but a small, slow net overfits in its first updates
            return [setting | {"lr": 0.003, "width": 32} for setting in settings]
        return settings

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "lr": Range(0.003, 0.05, log=True, open_ended=True),
            "dropout": Range(0.0, 0.4),
            "weight_decay": Range(0.003, 1.0, log=True),
            "width": Range(32, 256, log=True, open_ended=True),
            "depth": Range(1, 3),
            "epochs": Range(5, 300, log=True, usual=False, open_ended=True),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        updates = math.ceil(rows / batch_size(params, shape.rows))
        epochs = params["epochs"]
        if epochs == AUTO:
            epochs = _FEWEST_USEFUL_EPOCHS
        inputs = self.prepared_width(shape, params) + 5 * shape.categories
        if params.get("number_encoding") == "piecewise":
            inputs += min(16 * (shape.columns - shape.categories), 1000)
        weights = params["width"] * (inputs + params["width"] * (params["depth"] - 1) + 60)
        return 0.003 + epochs * (updates * (1e-4 + 4e-9 * weights) + 1e-10 * rows * weights)

    def opening_weight(self, shape: Shape) -> float:
        """With many classes it is the likeliest to win, but only once it is trained in full."""
        return 3.0 if shape.classes >= MANY_CLASSES else 1.0

    def pace(self, params: Params, rows: int) -> float:
        """The loss is evaluated every 8 to 40 updates: sooner where few rows overfit fast."""
        updates = math.ceil(0.8 * rows / batch_size(params, rows))
        return 0.4 * min(updates / min(max(rows / 20, 8), 40), 1)

    def learner(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Learner:
        return NetworkLearner(data, params, resources)


BY_TASK = {"classification": NeuralNet(), "regression": NeuralNet().for_regression()}
