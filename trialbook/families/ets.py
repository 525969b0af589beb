"""Exponential smoothing, as a family. Its forecast is a column of the rows, and it adds nothing."""

from dataclasses import replace

from trialbook.families.baseline import SeasonalNaive
from trialbook.families.parameters import Params
from trialbook.features.encoder import Encoding
from trialbook.series.rows import SMOOTHING


class Smoothing(SeasonalNaive):
    name = "ets"
    complexity = 1

    def encoding(self, params: Params) -> Encoding:
        return replace(self.encoding_of_rows, offset=SMOOTHING)


BY_TASK = {"forecast": Smoothing()}
