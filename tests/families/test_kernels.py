"""The least-squares machines, and the scales that they learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from trialbook.families import kernels
from trialbook.families.kernels import LAPLACE, Kernel

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 12))
NEW_X = RANDOM.normal(size=(400, 12))
ONES = np.ones(len(X))
KERNEL = Kernel(LAPLACE, 0.01)


def truth(x):
    return (np.sin(2 * x[:, 0]) + x[:, 0] * x[:, 1])[:, None]


def predicted(solution, x):
    return KERNEL.between(x, solution.centres) @ solution.weights + solution.intercepts


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
def test_the_laplace_machine_is_scikit_learns_kernel_ridge(form):
    y = truth(X)
    weights = np.linspace(0.2, 3, len(X))
    mean = np.average(y, axis=0, weights=weights)
    matern = Matern(length_scale=10, nu=0.5)
    theirs = KernelRidge(alpha=1 / 30, kernel="precomputed").fit(matern(X), y - mean, weights)
    ours = kernels.on_all_rows(KERNEL, form(X), y, weights, 30)
    expected = theirs.predict(matern(NEW_X, X)) + mean
    np.testing.assert_allclose(predicted(ours, form(NEW_X)), expected, atol=1e-5)


def test_with_every_row_a_centre_the_approximation_is_exact():
    exact = kernels.on_all_rows(KERNEL, X, truth(X), ONES, 30)
    approximate = kernels.on_centres(KERNEL, X, truth(X), ONES, 30, X)
    np.testing.assert_allclose(predicted(approximate, NEW_X), predicted(exact, NEW_X), atol=0.01)


def test_a_rescaling_is_the_root_mean_square_of_the_numerical_slopes():
    x = X[:60, :3]
    kernel = Kernel(LAPLACE, 1 / (8 * x.var(axis=0).sum()))
    solution = kernels.on_all_rows(kernel, x, truth(x), ONES[:60], 20)

    def model(rows):
        return kernel.between(rows, x) @ solution.weights

    # A row's own peak is symmetric, so it cancels in a central difference.
    slopes = [model(x + step) - model(x - step) for step in 1e-3 * np.eye(3)]
    expected = np.sqrt(np.mean(np.square(slopes), axis=(1, 2)))
    scales = kernels.learn_scales(x, truth(x), ONES[:60], 1)
    np.testing.assert_allclose(scales / scales[0], expected / expected[0], rtol=1e-3)
    assert (x * scales).var(axis=0).sum() == pytest.approx(x.var(axis=0).sum())


def test_learned_scales_find_the_columns_that_matter_and_halve_the_error():
    def error(scales):
        solution = kernels.on_all_rows(KERNEL, X * scales, truth(X), ONES, 30)
        return np.std(predicted(solution, NEW_X * scales) - truth(NEW_X))

    scales = kernels.learn_scales(X, truth(X), ONES, 2)
    assert scales[:2].min() > 3 * scales[2:].max()
    assert error(scales) < error(1) / 2


@pytest.mark.parametrize(
    ("x", "y"), [(0 * X, truth(X)), (X, 0 * truth(X))], ids=["same rows", "same labels"]
)
def test_with_nothing_to_learn_the_scales_stay_at_one(x, y):
    assert (kernels.learn_scales(x, y, ONES, 2) == 1).all()


def test_a_level_that_no_row_has_counts_for_nothing():
    with_empty = sparse.hstack([sparse.csr_matrix((len(X), 50_000)), X], "csr")
    scales = kernels.learn_scales(with_empty, truth(X), ONES, 1)
    assert not scales[:50_000].any()
    np.testing.assert_allclose(scales[50_000:], kernels.learn_scales(X, truth(X), ONES, 1))


def test_copies_of_rows_under_hardly_any_penalty_are_solved():
    x = X[:20].repeat(20, axis=0)
    solution = kernels.on_all_rows(KERNEL, x, truth(x), ONES, 1e12)
    np.testing.assert_allclose(predicted(solution, x), truth(x), atol=1e-3)
