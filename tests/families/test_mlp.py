import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_softmax

from tests.support.fitting import trained
from trialbook.families.network import backpropagate, first_weights, layers_of


@pytest.mark.parametrize("dropout", [False, True])
@pytest.mark.parametrize("outputs", [1, 2, 4])
@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_gradients_match_finite_differences(outputs, dropout, activation):
    random, sizes = np.random.default_rng(0), [3, 5, 4, outputs]
    x, shares = random.normal(size=(11, 3)), random.dirichlet(np.ones(11))[:, None]
    targets = np.eye(outputs)[random.integers(outputs, size=11)] + (outputs == 1) * x[:, :1]
    masks = [2.0 * random.integers(2, size=(11, width)) for width in sizes[1:-1]] * dropout
    flat = random.normal(size=len(first_weights(sizes, random)))

    def loss(weights):
        *hidden, (last, bias) = layers_of(weights, sizes)
        values = x
        for level, (matrix, biases) in enumerate(hidden):
            values = values @ matrix + biases
            values = (
                values
                * (values > 0 if activation == "relu" else expit(values))
                * (masks[level] if masks else 1)
            )
        scores = values @ last + bias
        each = (scores - targets) ** 2 / 2 if outputs == 1 else -targets * log_softmax(scores, 1)
        return (shares * each).sum()

    gradient = np.zeros_like(flat)
    backpropagate(
        layers_of(flat, sizes),
        layers_of(gradient, sizes),
        x,
        targets,
        shares,
        masks,
        None,
        activation,
    )
    slopes = [(loss(flat + step) - loss(flat - step)) / 2e-6 for step in 1e-6 * np.eye(len(flat))]
    np.testing.assert_allclose(gradient, slopes, atol=1e-6)


def test_it_learns_what_no_line_separates_and_logs_its_loss():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    evaluated = trained(pd.DataFrame(x).assign(label=x.prod(axis=1) > 0), "mlp", {"epochs": 20})
    assert evaluated.metrics["test_accuracy"] > 0.93
    assert evaluated.model.members[0].predictor.weights.dtype == np.float32
    curve = evaluated.curves["eval_loss"]
    assert list(curve) == list(range(20))
    assert curve[0] > curve[19] == pytest.approx(evaluated.metrics["test_log_loss"], rel=1e-3)
