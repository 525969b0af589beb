"""A support vector machine with the RBF kernel k(a, b) = exp(-gamma ‖a - b‖²).

    margins = k(x, centres) · weights + intercepts        centres: (centres, features)

Up to EXACT_ROWS training rows it is scikit-learn's SVC or SVR: the centres are the support
vectors, there is a margin for each pair of classes, and a class scores its worst one. Above that,
it is a least-squares SVM on a sample of the rows as centres (Nyström's method), with a margin a
class.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.svm import SVC, SVR
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from trialbook.families.family import Family, Fit, ScorePredictor, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.linear_model import LINEAR_OPTIONS
from trialbook.families.parameters import (
    AUTO,
    CLASS_WEIGHT,
    CLASS_WEIGHT_RANGE,
    TARGET_TRANSFORM,
    Parameter,
    Params,
    Range,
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
    typical_sharpness = 3

    def scores(self, x: Matrix) -> np.ndarray:
        starts = range(0, x.shape[0], _BLOCK_ROWS)
        return np.vstack([self._block_scores(x[start : start + _BLOCK_ROWS]) for start in starts])

    def _block_scores(self, x: Matrix) -> np.ndarray:
        margins = _kernel(x, self.centres, self.gamma) @ self.weights + self.intercepts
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


def _kernel(x: Matrix, centres: Matrix, gamma: float) -> np.ndarray:
    across = centres.T
    if sparse.issparse(centres) and centres.shape[1] <= 1000:
        across = across.toarray(order="C")
    kernel = safe_sparse_dot(x * (2 * gamma), across, dense_output=True)
    kernel -= gamma * row_norms(x, squared=True)[:, None]
    kernel -= gamma * row_norms(centres, squared=True)
    # The floor keeps clear of denormal numbers, which slow every later product many times over.
    return np.exp(kernel.clip(-100, 0, out=kernel), out=kernel)


def _exact(x: Matrix, y: np.ndarray, weight: np.ndarray, c: float, gamma: float) -> KernelPredictor:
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


def _centres(outputs: int, rows: int) -> int:
    return min(400 + 50 * outputs, 2000, rows)


def _approximate(
    x: Matrix, targets: np.ndarray, weight: np.ndarray, c: float, gamma: float, seed: int
) -> KernelPredictor:
    """Solve (KᵀK + K_centres / C) · weights = Kᵀ(targets - their means). A class's are ±1."""
    rows, n_classes = targets.shape
    size = _centres(n_classes, rows)
    centres = x[np.random.default_rng(seed).choice(rows, size, replace=False)]
    means = np.average(targets, axis=0, weights=weight)
    system = _kernel(centres, centres, gamma) / c
    right = np.zeros((size, n_classes))
    for start in range(0, rows, 4 * _BLOCK_ROWS):
        block = slice(start, start + 4 * _BLOCK_ROWS)
        root = np.sqrt(weight[block, None])
        kernel = _kernel(x[block], centres, gamma)
        kernel *= root
        system += kernel.T @ kernel
        right += kernel.T @ ((targets[block] - means) * root)
    system[np.diag_indices(size)] += 1e-10 * np.trace(system) / size  # centres can coincide
    weights = linalg.cho_solve(linalg.cho_factor(system), right)
    return KernelPredictor(centres, gamma, weights, means, n_classes, False)


def _scale(x: Matrix) -> float:
    """Work out scikit-learn's gamma="scale"."""
    variance = x.multiply(x).mean() - x.mean() ** 2 if sparse.issparse(x) else x.var()
    return float(1 / (x.shape[1] * variance)) if variance else 1.0


class SupportVectors(Family):
    name = "svm"
    parameters = {
        "C": positive(1.0),
        "gamma": positive("scale", "scale"),
        "class_weight": CLASS_WEIGHT,
        "sharpness": positive(AUTO, AUTO),
    }
    options = LINEAR_OPTIONS
    predictor = KernelPredictor
    complexity = 3
    varies_by_seed = False
    large_fits_use_threads = False
    encoding_of_rows = Encoding(text="compact")

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "C": Range(0.05, 1000.0, log=True, open_ended=True),
            "gamma": Range(0.01 / shape.columns, 10 / shape.columns, log=True, open_ended=True),
            "class_weight": CLASS_WEIGHT_RANGE,
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        settings = [(10.0, 1.0), (1.0, 0.5), (30.0, 0.1), (10.0, 2.5)]
        return [{"C": c, "gamma": gamma / shape.columns} for c, gamma in settings]

    def work(self, shape: Shape, params: Params, rows: int) -> float:
        width = self.prepared_width(shape, params) + 5 * shape.categories
        if shape.rows <= EXACT_ROWS:
            return 0.002 + 5e-10 * rows**2 * (width + 20)
        centres = _centres(shape.classes, rows)
        return 5e-11 * rows * centres * (centres + 2 * width + 400)

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        gamma = _scale(data.x) if params["gamma"] == "scale" else params["gamma"]

        weights = data.row_weights(params)
        weights = np.ones(len(data.y)) if weights is None else weights

        def machine(rows: np.ndarray, y: np.ndarray) -> KernelPredictor:
            x = data.x if len(rows) == len(data.y) else data.x[rows]
            if data.training_rows <= EXACT_ROWS:  # libsvm drops rows of no weight, and miscounts
                return _exact(x, y, weights[rows].clip(1e-9), params["C"], gamma)
            targets = np.where(y[:, None] == np.arange(y.max() + 1), 1.0, -1.0)
            return _approximate(x, targets, weights[rows], params["C"], gamma, resources.seed)

        predictor = machine(np.arange(len(data.y)), data.y)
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
                scores = machine(kept, seen.encode(data.y[kept])).scores(data.x[held])
                sharpness = fit_sharpness(scores, seen.encode(data.y[held]), len(held), sharpness)
        predictor.sharpness = sharpness
        return Fit(predictor, settled={"sharpness": sharpness})


class SupportVectorRegressor(SupportVectors):
    parameters = {
        "C": positive(1.0),
        "gamma": positive("scale", "scale"),
        "epsilon": Parameter(0.1, float),  # in standard deviations of the target
    }
    options = LINEAR_OPTIONS | {"target_transform": TARGET_TRANSFORM}
    predictor = KernelRegressor

    def space(self, shape: Shape, fixed: Params) -> dict[str, Range]:
        return {
            "C": Range(0.05, 100.0, log=True, open_ended=True),
            "gamma": super().space(shape, fixed)["gamma"],
            "epsilon": Range(0.01, 0.5, log=True, usual=False),
        }

    def first_trials(self, shape: Shape) -> list[Params]:
        settings = [(3.0, 0.5), (10.0, 0.1), (10.0, 1.5), (0.5, 1.0)]
        return [{"C": c, "gamma": gamma / shape.columns} for c, gamma in settings]

    def fit(self, data: FoldData, params: Params, resources: Resources, watch: bool) -> Fit:
        x = data.x
        y = data.y
        c = params["C"]
        gamma = _scale(x) if params["gamma"] == "scale" else params["gamma"]
        weights = np.ones(len(y)) if data.weights is None else data.weights.clip(1e-9)
        if data.training_rows > EXACT_ROWS:
            approximate = _approximate(x, y[:, None], weights, c, gamma, resources.seed)
            return Fit(KernelRegressor(**approximate.state()))
        svr = SVR(
            C=c,
            gamma=gamma,
            epsilon=params["epsilon"],
            max_iter=max(_STEPS_PER_ROW * len(y), 100_000),
        )
        duals = svr.fit(x, y, weights).dual_coef_
        duals = duals.toarray() if sparse.issparse(duals) else duals
        # With a wide epsilon there may be no support vector, so one centre has no weight.
        centres = x[np.append(svr.support_, 0)]
        duals = np.append(duals, 0)[:, None]
        return Fit(KernelRegressor(centres, gamma, duals, svr.intercept_, 1, pairwise=False))


BY_TASK = {"classification": SupportVectors(), "regression": SupportVectorRegressor()}
