import pytest

from benchmarks.simulations.churn import customers
from tests.support.fitting import trained
from trialbook.errors import InputError
from trialbook.tasks.classification.costs import read_costs
from trialbook.tasks.classification.task import Classification

CLASSES = ("a", "b", "c")
MATRIX = [[0, 1, 1], [1, 0, 1], [50, 20, 0]]


def test_the_label_of_least_expected_cost_is_predicted(guessed):
    _, p = guessed(300, 3)
    task = Classification(classes=CLASSES, costs=MATRIX)
    expected = [
        min(range(3), key=lambda k: sum(row[t] * MATRIX[t][k] for t in range(3))) for row in p
    ]
    assert task.plain_decision().labels(p).tolist() == expected


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_costs_set_the_threshold_of_the_positive_class(positive):
    options = {"cost": "fn=500,fp=50", "positive": positive}
    costly, plain = (
        trained(customers(), "logistic", **options, **more) for more in ({}, {"threshold": 0.5})
    )
    assert costly.metrics["threshold"] == pytest.approx(50 / 550)
    assert (
        costly.metrics["test_cost"] < costly.metrics["test_cost_high"] < plain.metrics["test_cost"]
    )
    k, counts = costly.task.positive, costly.test.counts
    paid = 500 * counts[k, 1 - k] + 50 * counts[1 - k, k]
    assert costly.metrics["test_cost"] == pytest.approx(paid / counts.sum())


@pytest.mark.parametrize(
    "text", [",a,b,c\na,0,1,1\nb,1,0,1\nc,50,20,0\n", "true;C;A;B\nC;;50;20\nB;1;1;\nA;1,0;0;1\n"]
)
def test_a_matrix_file_is_read_by_its_labels(text, saved):
    assert read_costs(saved(text), CLASSES, None) == MATRIX


@pytest.mark.parametrize(
    ("given", "positive", "remedy"),
    [
        ("fn=5", 1, "Give both fn"),
        ("fn=5,fp=much", 1, "no number"),
        ("fn=-5,fp=1", 1, "as a positive number"),
        ("fn=5,fp=1", None, "is for two classes"),
        ([[0, 1]], 1, "needs 2 rows of 2"),
    ],
)
def test_bad_costs_are_refused(given, positive, remedy):
    with pytest.raises(InputError, match=remedy):
        read_costs(given, CLASSES[: 3 if positive is None else 2], positive)
