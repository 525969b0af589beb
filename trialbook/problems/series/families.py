"""The families that only a forecast has. Each is a column of the rows, and adds nothing to it."""

from dataclasses import replace

import numpy as np

from trialbook.families.baseline import Baseline, Constant
from trialbook.families.family import Fit, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params, Range
from trialbook.families.resources import Resources
from trialbook.features.encoder import Encoding
from trialbook.problems.series.chronos_weights import LIBRARY


class SeasonalNaive(Baseline):
    """A forecast's label is its distance from the value of a season before, so this answers 0."""

    encoding_of_rows = Encoding("nothing", target="raw")
    can_be_bound = True  # it does not see a bound column

    def encodings(self, shape: Shape) -> dict[str, Range]:
        return {}

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        return 0.0

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        return Fit(Constant(np.zeros(1)))


class ReadyMade(SeasonalNaive):
    """It gives a forecast that the rows already hold."""

    def __init__(self, name: str, column: str, complexity: int = 1) -> None:
        self.name = name
        self.column = column
        self.complexity = complexity

    def encoding(self, params: Params) -> Encoding:
        return replace(self.encoding_of_rows, offset=self.column)


class Pretrained(ReadyMade):
    """Its forecasts are made with the rows, and so on whichever device the command has."""

    requires = (LIBRARY,)
    runs_on_gpu = True

    def check_device(self, device: str) -> None:
        """`chronos_entry` has checked it."""
