"""A support vector machine. `kernels.py` has its mathematics.

With the RBF kernel and up to EXACT_ROWS training rows it is scikit-learn's SVC or SVR: the centres
are the support vectors, there is a margin for each pair of classes, and a class scores its worst
one. Otherwise it is a least-squares SVM, with a margin a class. Its centres are all rows, or above
EXACT_ROWS a sample of them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, SVR

from trialbook.errors import InputError
from trialbook.families import kernels
from trialbook.families.family import MANY_CLASSES, Family, Fit, ScorePredictor, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.kernels import LAPLACE, RBF, Kernel
from trialbook.families.linear_model import LINEAR_OPTIONS
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    TARGET_TRANSFORM,
    Parameter,
    Params,
    Range,
    choice,
    positive,
)
from trialbook.families.resources import Resources
from trialbook.features.encoder import Encoding, Matrix
from trialbook.tasks.classification.probabilities import fit_sharpness, pairs
from trialbook.tasks.classification.seen_classes import SeenClasses

EXACT_ROWS = 5000
_BLOCK_ROWS = 1024
_STEPS_PER_ROW = 100  # at a large C on noisy labels, libsvm would run for minutes


@dataclass
class KernelPredictor(ScorePredictor):
    centres: Matrix
    gamma: float
    weights: np.ndarray
    intercepts: np.ndarray
    n_classes: int
    pairwise: bool
    sharpness: float = 1.0
    kernel: str = RBF
    scales: np.ndarray | None = None  # of the features; the centres have them already
    typical_sharpness = 3

    def scores(self, x: Matrix) -> np.ndarray:
        starts = range(0, x.shape[0], _BLOCK_ROWS)
        return np.vstack([self._block_scores(x[start : start + _BLOCK_ROWS]) for start in starts])

    def _block_scores(self, x: Matrix) -> np.ndarray:
        scaled = kernels.scaled_by(x, self.scales)
        values = Kernel(self.kernel, self.gamma).between(scaled, self.centres)
        margins = values @ self.weights + self.intercepts
        if not self.pairwise:
            return margins
        worst = np.full((self.n_classes, x.shape[0]), np.inf)
        for margin, (i, j) in zip(margins.T, pairs(self.n_classes), strict=True):
            worst[i] = np.minimum(worst[i], margin)
            worst[j] = np.minimum(worst[j], -margin)
        return worst.T


class KernelRegressor(KernelPredictor):
    def outputs(self, x: Matrix) -> np.ndarray:
        return self.scores(x)


def _svc(x: Matrix, y: np.ndarray, weight: np.ndarray, c: float, gamma: float) -> KernelPredictor:
    svc = SVC(C=c, gamma=gamma, max_iter=max(_STEPS_PER_ROW * len(y), 100_000))
    svc.fit(x, y, sample_weight=weight)
    duals = svc.dual_coef_.toarray() if sparse.issparse(svc.dual_coef_) else svc.dual_coef_
    n_classes = len(svc.classes_)
    owner = y[svc.support_]
    weights = np.zeros((len(owner), len(svc.intercept_)))
    for column, (i, j) in enumerate(pairs(n_classes)):
        weights[owner == i, column] = duals[j - 1, owner == i]
        weights[owner == j, column] = duals[i, owner == j]
    sign = -1 if n_classes == 2 else 1  # scikit-learn turns a lone margin round
    intercepts = sign * svc.intercept_
    return KernelPredictor(x[svc.support_], gamma, sign * weights, intercepts, n_classes, True)


def _svr(
    x: Matrix, y: np.ndarray, weight: np.ndarray, c: float, gamma: float, epsilon: float
) -> KernelPredictor:
    svr = SVR(C=c, gamma=gamma, epsilon=epsilon, max_iter=max(_STEPS_PER_ROW * len(y), 100_000))
    duals = svr.fit(x, y, weight).dual_coef_
    duals = duals.toarray() if sparse.issparse(duals) else duals
    # With a wide epsilon there may be no support vector, so one centre has no weight.
    centres = x[np.pad(svr.support_, (0, 1))]
    duals = np.append(duals, 0)[:, None]
    return KernelPredictor(centres, gamma, duals, svr.intercept_, 1, pairwise=False)


def _machine(
    data: FoldData, rows: np.ndarray, y: np.ndarray, params: Params, seed: int
) -> KernelPredictor:
    """Fit some of the rows, whose labels are `y`."""
    x = data.x if len(rows) == len(data.y) else data.x[rows]
    weights = data.row_weights(params)
    # libsvm drops rows of no weight, and then miscounts.
    weights = np.ones(len(rows)) if weights is None else weights[rows].clip(1e-9)
    is_number = data.n_outputs == 1
    targets = y[:, None] if is_number else np.where(y[:, None] == np.arange(y.max() + 1), 1.0, -1.0)
    c = params["C"]
    gamma = _scale(data.x) if params["gamma"] == "scale" else params["gamma"]
    kernel = Kernel(params.get("kernel", RBF), gamma)
    scales = None
    if params.get("rescalings"):
        scales = kernels.learn_scales(x, targets, weights, params["rescalings"])
        x = kernels.scaled_by(x, scales)

    is_exact = data.training_rows <= EXACT_ROWS
    if is_exact and kernel.name == RBF:
        if is_number:
            return replace(_svr(x, y, weights, c, gamma, params["epsilon"]), scales=scales)
        return replace(_svc(x, y, weights, c, gamma), scales=scales)
    if is_exact:
        solution = kernels.on_all_rows(kernel, x, targets, weights, c)
    else:
        count = _centres(targets.shape[1], len(y))
        centres = x[np.random.default_rng(seed).choice(len(y), count, replace=False)]
        solution = kernels.on_centres(kernel, x, targets, weights, c, centres)
    return KernelPredictor(
        solution.centres,
        gamma,
        solution.weights,
        solution.intercepts,
        n_classes=targets.shape[1],
        pairwise=False,
        kernel=kernel.name,
        scales=scales,
    )


def _centres(outputs: int, rows: int) -> int:
    return min(400 + 50 * outputs, 2000, rows)


def _scale(x: Matrix) -> float:
    """Work out scikit-learn's gamma="scale"."""
    variance = x.multiply(x).mean() - x.mean() ** 2 if sparse.issparse(x) else x.var()
    return float(1 / (x.shape[1] * variance)) if variance else 1.0


def _settings(shape: Shape, *rows: tuple[str, int, float, float]) -> list[Params]:
    """Each row has a kernel, its rescalings, C, and gamma times the number of columns."""
    return [
        {"kernel": kernel, "rescalings": rescalings, "C": c, "gamma": gamma / shape.columns}
        for kernel, rescalings, c, gamma in rows
    ]


class SupportVectors(Family):
    name = "svm"
    parameters = {
        "C": positive(1.0),
        "gamma": positive("scale", "scale"),
        "class_weight": CLASS_WEIGHT,
        "sharpness": positive(AUTO, AUTO),
    }
    options = {
        "kernel": choice(RBF, LAPLACE),
        "rescalings": Parameter(0, int, high=10),
        **LINEAR_OPTIONS,
    }
    predictor = KernelPredictor
    complexity = 3
    varies_by_seed = False
    blends_several = True
    large_fits_use_threads = False
    encoding_of_rows = Encoding(text="compact")

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "kernel": Range(choices=(LAPLACE, RBF), usual="epsilon" not in fixed),
            "rescalings": Range(0, 2),
            "C": Range(0.05, 1000.0, log=True, open_ended=True),
            "gamma": Range(0.01 / shape.columns, 10 / shape.columns, log=True, open_ended=True),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        settings = _settings(
            shape,
            (LAPLACE, 1, 20.0, 0.125),
            (RBF, 0, 10.0, 1.0),
            (LAPLACE, 0, 100.0, 0.25),
            (RBF, 1, 3.0, 0.3),
            (RBF, 0, 30.0, 0.1),
            (RBF, 0, 10.0, 2.5),
        )
        if shape.classes >= MANY_CLASSES:  # a margin for each pair tells so many apart best
            settings.sort(key=lambda setting: setting["kernel"] != RBF)
        return settings

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        width = self.prepared_width(shape, params) + 5 * shape.categories
        scaling = 1e-10 * min(rows, kernels.SCALING_ROWS) ** 2 * (width * shape.classes + 250)
        scaling *= params.get("rescalings", 0)
        if shape.rows > EXACT_ROWS:
            centres = _centres(shape.classes, rows)
            return scaling + 5e-11 * rows * centres * (centres + 2 * width + 400)
        if params.get("kernel") == LAPLACE:
            return scaling + 0.001 + 1e-10 * rows**2 * (width + 80 + rows / 20)
        return scaling + 0.002 + 5e-10 * rows**2 * (width + 20)

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        predictor = _machine(data, np.arange(len(data.y)), data.y, params, resources.seed)
        sharpness = params["sharpness"]
        if sharpness == AUTO:
            # Margins become probabilities by how well they do on a third of the training rows.
            order = np.argsort(data.y, kind="stable")
            held = order[2::3]
            kept = np.delete(order, np.s_[2::3])
            seen = SeenClasses(tuple(np.unique(data.y[kept]).tolist()), data.n_outputs, len(kept))
            held = held[seen.encode(data.y[held]) >= 0]
            sharpness = predictor.typical_sharpness
            if len(seen.classes) > 1 and len(held):
                of_kept = _machine(data, kept, seen.encode(data.y[kept]), params, resources.seed)
                scores = of_kept.scores(data.x[held])
                sharpness = fit_sharpness(scores, seen.encode(data.y[held]), len(held), sharpness)
        predictor.sharpness = sharpness
        return Fit(predictor, settled={"sharpness": sharpness})


class SupportVectorRegressor(SupportVectors):
    parameters = {
        "C": positive(1.0),
        "gamma": positive("scale", "scale"),
        "epsilon": Parameter(0.1, float),  # in standard deviations of the target
    }
    options = SupportVectors.options | {"target_transform": TARGET_TRANSFORM}
    predictor = KernelRegressor

    def check(self, params: Params, data: FoldData) -> None:
        if params.get("kernel") == LAPLACE and "epsilon" in params:
            raise InputError("svm has no parameter 'epsilon' with kernel=laplace. Leave it out.")

    def complete(self, given: Params) -> Params:
        params = super().complete(given)
        if params.get("kernel") == LAPLACE and "epsilon" not in given:
            del params["epsilon"]
        return params

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        ranges = super().space(shape, fixed)
        ranges["C"] = Range(0.05, 300.0, log=True, open_ended=True)
        if fixed.get("kernel") != LAPLACE:
            ranges["epsilon"] = Range(0.01, 0.5, log=True, usual=False)
        return ranges

    def first_trials(self, shape: Shape) -> list[Params]:
        return _settings(
            shape,
            (LAPLACE, 1, 30.0, 0.125),
            (RBF, 1, 3.0, 0.3),
            (RBF, 0, 10.0, 0.1),
            (LAPLACE, 2, 30.0, 0.125),
            (RBF, 0, 3.0, 0.5),
        )

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        predictor = _machine(data, np.arange(len(data.y)), data.y, params, resources.seed)
        return Fit(KernelRegressor(**predictor.state()))


BY_TASK = {"classification": SupportVectors(), "regression": SupportVectorRegressor()}
