import numpy as np
import pandas as pd
import pytest

from trialbook.errors import InputError
from trialbook.tasks.registry import load_table


@pytest.fixture
def load_labels(load):
    def load_these(labels, repeats=4):
        rows = (f"{at % 7}.5,{label}\n" for at, label in enumerate(labels * repeats))
        return load("x,y\n" + "".join(rows))

    return load_these


@pytest.mark.parametrize(
    ("classes", "label_type", "codes"),
    [
        (["-1", "2", "10"], "int", []),
        (["0.5", "1.0", "10.0"], "float", []),
        (["False", "True"], "bool", []),
        (["FALSE", "TRUE"], "str", []),
        (["1", "007", "10"], "str", []),
        (["'-1'", "'1'"], "str", []),
        (["+", "-"], "str", []),
        (["1", "2", "None"], "str", []),
        (["hId", "hid"], "str", ["similar_values"]),
        (["1", "1.0", "2"], "str", ["similar_values"]),
        (["007", "NA", "None"], "str", ["label_looks_missing"]),
    ],
)
def test_labels_are_kept_as_written(classes, label_type, codes, load_labels):
    table = load_labels(classes[::-1])
    assert (table.classes, table.label_type) == (tuple(classes), label_type)
    assert [table.classes[at] for at in table.labels] == classes[::-1] * 4
    assert [warning.code for warning in table.warnings] == codes


@pytest.mark.parametrize(
    "labels",
    [["a", "b", ""], ["a", "b", "?"], ["a", "b", "#N/A"], ["0", "1", "NA"], ["0", "1", "-"]],
)
def test_unlabelled_rows_are_counted(labels, load_labels):
    table = load_labels(labels)
    assert (table.classes, len(table)) == (tuple(labels[:2]), 8)
    (warning,) = table.warnings
    assert warning.code == "unlabelled_rows"
    assert "4 of 12 rows" in warning.message
    assert "rows 4, 7, 10" in warning.message


@pytest.mark.parametrize(
    ("labels", "classes", "label_type"),
    [
        ([1, 2, np.nan], ("1", "2"), "int"),
        ([1.0, 1.5], ("1.0", "1.5"), "float"),
        (np.array([0.1, 0.2], np.float32), ("0.1", "0.2"), "float"),
        (["1", "2"], ("1", "2"), "str"),
        ([True, False], ("False", "True"), "bool"),
        (pd.Categorical([3, 1], categories=[5, 3, 1]), ("1", "3"), "int"),
    ],
)
def test_typed_labels_keep_their_type(labels, classes, label_type):
    table = load_table(pd.DataFrame({"x": np.arange(len(labels)) / 2, "y": labels}))
    assert (table.classes, table.label_type) == (classes, label_type)


@pytest.mark.parametrize(
    ("labels", "repeats", "message"),
    [
        (["a"], 5, "only one class"),
        ([""], 5, "no labels"),
        ([f"name{at}" for at in range(30)], 1, "nearly a class for each row"),
        ([f"c{at}" for at in range(1001)], 3, "the limit is 1,000"),
    ],
)
def test_targets_that_are_no_classes(labels, repeats, message, load_labels):
    with pytest.raises(InputError, match=f"{message}.*--target"):
        load_labels(labels, repeats)


@pytest.mark.parametrize(("step", "count", "repeats"), [(1 / 8, 30, 9), (25, 60, 3)])
def test_a_continuous_target_is_a_number(step, count, repeats, load_labels):
    table = load_labels([str(at * step) for at in range(count)], repeats)
    assert (table.task, table.classes) == ("regression", ())
    assert table.labels[:count].tolist() == [at * step for at in range(count)]


@pytest.mark.parametrize(
    ("labels", "task", "flag"),
    [
        ([*"3455566678"], "classification", "--task regression"),
        ([str(25 * at) for at in range(60)], "regression", "--task classification"),
    ],
)
def test_a_target_that_could_be_either_names_the_flag(labels, task, flag, load_labels):
    table = load_labels(labels, 3)
    (warning,) = table.warnings
    assert (table.task, warning.code) == (task, "task_assumed")
    assert flag in warning.message


def test_many_numbered_classes_are_classes(load_labels):
    assert load_labels(list(map(str, range(100)))).warnings == ()
    ages = load_labels(list(map(str, range(17, 90))), 30)
    assert [warning.code for warning in ages.warnings] == ["target_looks_continuous"]


def test_a_word_among_prices_is_no_class(load_labels):
    table = load_labels([*(str(250 * at) for at in range(1, 80)), "On request"], 5)
    assert (table.task, len(table)) == ("regression", 79 * 5)


@pytest.mark.parametrize(
    ("draw", "task"),
    [
        (lambda random: random.gamma(1.2, 80, 30_000), "regression"),
        (lambda random: random.normal(40, 9, 30_000), "regression"),
        (lambda random: random.integers(-700, 80, 30_000).clip(0) * 37, "regression"),
        (lambda random: random.normal(118_000, 9, 30_000), "classification"),
        (lambda random: random.integers(0, 100, 30_000), "classification"),
        (lambda random: random.choice(60, 30_000, p=random.dirichlet([1] * 60)), "classification"),
    ],
    ids=["readings", "ages", "claims", "codes", "even classes", "uneven classes"],
)
def test_many_whole_numbers_are_amounts_if_neighbours_are_equally_common(draw, task):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.random(30_000), "y": draw(random).astype(int)})
    assert load_table(rows).task == task
