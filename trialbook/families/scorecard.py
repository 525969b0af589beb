"""A model that a person can read whole: a few bins for each column, with points that add up.

Points are whole numbers of a unit, so the printed table is the model itself. For classes, 20 points
double the odds. For a number, the points are in the target's own unit.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialbook.errors import InputError
from trialbook.families.backfitting import Aim, CategoryTerm, NumberTerm, Term, backfit
from trialbook.families.family import AdditivePredictor, Family, Fit, Shape
from trialbook.families.fold_data import FoldData, balanced_weights
from trialbook.families.parameters import (
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    Parameter,
    Params,
    Range,
    positive,
    settings_from,
)
from trialbook.families.resources import Resources
from trialbook.features.encoder import Encoding, Matrix
from trialbook.features.number_summary import meanings_of_blanks
from trialbook.features.plain import PlainEncoder
from trialbook.tasks.classification.probabilities import softmax, two_columns

_POINTS_TO_DOUBLE_THE_ODDS = 20
_UNITS_A_DEVIATION = 2000  # at least, of a numeric target


@dataclass
class ScorecardPredictor(AdditivePredictor):
    """margins = unit · (base + Σ over the features of points[bin])

    A number's bins begin at its `edges`, and its last is for a gap. A category has no edges, a bin
    for each code, and a last one for any other value.
    """

    edges: list[list[float] | None]
    points: list[list[list[int]]]  # (features, bins, margins)
    base: list[int]
    unit: float
    is_number: bool

    is_centred = False

    def contributions(self, x: Matrix, groups: Matrix) -> tuple[np.ndarray, np.ndarray]:
        of_features = np.zeros((len(x), len(self.base), len(self.points)))
        for feature in range(len(self.points)):
            of_features[:, :, feature] = self.unit * self._points_of(x, feature)
        of_groups = of_features.reshape(len(x) * len(self.base), len(self.points)) @ groups
        bases = np.tile(self.unit * np.array(self.base), (len(x), 1))
        return of_groups.reshape(len(x), len(self.base), -1), bases

    def outputs(self, x: Matrix) -> np.ndarray:
        totals = np.tile(np.array(self.base, float), (len(x), 1))
        for feature in range(len(self.points)):
            totals += self._points_of(x, feature)
        return self.link(self.unit * totals)

    def link(self, margins: np.ndarray) -> np.ndarray:
        return margins if self.is_number else softmax(two_columns(margins))

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        return [np.array(points, float) for points in self.points]

    def _points_of(self, x: Matrix, feature: int) -> np.ndarray:
        values = x[:, feature]
        edges = self.edges[feature]
        if edges is None:
            bins = values.clip(min=-1).astype(int)
        else:
            bins = np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right"))
        return self._tables[feature][bins]


class Scorecard(Family):
    name = "scorecard"
    parameters = {
        "max_bins": Parameter(8, int, low=2, high=20),
        "bin_penalty": Parameter(0.3, float),
        "smoothing": positive(1.0),
    }
    predictor = ScorecardPredictor
    complexity = 0
    most_columns = 100  # nobody reads a longer card, and each column takes its time
    encoding_of_rows = Encoding("plain", target="raw")
    varies_by_seed = False
    can_be_bound = True
    holds_the_gil = True
    large_fits_use_threads = False
    scores_training_rows = True

    def check(self, params: Params, data: FoldData) -> None:
        if data.target.layers:
            raise InputError(
                "A scorecard is for classes or a number, and not for --event or --treatment. Use "
                "another family."
            )

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "smoothing": Range(0.2, 2.0, log=True),
            "bin_penalty": Range(0.03, 3.0, log=True),
            "max_bins": Range(2, 12, usual=False),
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        return settings_from(("smoothing", "bin_penalty"), (1.0, 0.3), (0.4, 0.1), (0.7, 1.0))

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        margins = shape.classes if shape.classes > 2 else 1
        return 0.002 + shape.columns * (0.001 + margins * (0.0004 + 3e-7 * rows))

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        is_number = data.n_outputs == 1
        weights = data.row_weights(params)
        if weights is None:
            weights = np.ones(len(data.y))
        if is_number:
            centre = np.average(data.y, weights=weights)
            scale = math.sqrt(np.average((data.y - centre) ** 2, weights=weights)) or 1.0
            targets = (data.y[:, None] - centre) / scale
            unit = 10.0 ** math.floor(math.log10(scale / _UNITS_A_DEVIATION))
            mass = weights
        else:
            centre = 0
            scale = 1
            targets = np.eye(data.n_outputs)[data.y]
            targets = targets[:, 1:] if data.n_outputs == 2 else targets
            unit = math.log(2) / _POINTS_TO_DOUBLE_THE_ODDS
            mass = balanced_weights(data.y, weights)  # so that a rare class's values get bins too

        aim = Aim(targets, weights[:, None], is_number)
        terms = _terms(data, mass, aim)
        base = backfit(
            terms, aim, params["max_bins"], params["bin_penalty"], params["smoothing"], resources
        )
        cards = [_whole_points(term, unit / scale) for term in terms]
        predictor = ScorecardPredictor(
            edges=[edges for edges, _ in cards],
            points=[points for _, points in cards],
            base=[round(margin / unit) for margin in centre + scale * base],
            unit=unit,
            is_number=is_number,
        )
        return Fit(predictor)


def _terms(data: FoldData, mass: np.ndarray, aim: Aim) -> list[Term]:
    encoder = data.preparation.encoder(PlainEncoder)
    assert encoder
    terms: list[Term] = []
    for at in range(len(encoder.numbers)):
        direction = 0 if data.directions is None else data.directions[at]
        values = data.x[:, at]
        (blank,) = meanings_of_blanks(np.sort(values)[None])
        terms.append(NumberTerm(values, mass, aim, direction, blank))
    for at, codes in enumerate(encoder.categories.widths, len(encoder.numbers)):
        terms.append(CategoryTerm(data.x[:, at], codes, aim))
    return terms


def _whole_points(term: Term, unit: float) -> tuple[list[float] | None, list[list[int]]]:
    """Round a term's points, and keep only the edges at which they change."""
    points = np.round(term.points / unit).astype(int)
    if not (term.bins == len(points) - 1).any():  # of what training never had, nothing is known
        points[-1] = 0
    if not isinstance(term, NumberTerm):
        return None, points.tolist()
    if not np.isnan(term.blank):
        points[-1] = points[term.edges.searchsorted(term.blank, "right")]
    changes = np.flatnonzero(np.diff(points[:-1], axis=0).any(axis=1))
    return term.edges[changes].tolist(), points[[0, *(changes + 1), -1]].tolist()


class ScorecardOfClasses(Scorecard):
    parameters = Scorecard.parameters | {"class_weight": CLASS_WEIGHT}

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return super().space(shape, fixed) | {"class_weight": CLASS_WEIGHT_RANGE}


BY_TASK = {"classification": ScorecardOfClasses(), "regression": Scorecard()}
