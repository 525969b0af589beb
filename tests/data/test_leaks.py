import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import trialbook

ROWS = 600


def flagged(frame, code="target_leak", **options):
    warnings = trialbook.check(frame, target="label", **options).warnings
    return [warning.column for warning in warnings if warning.code == code]


def honest(classes=2, rows=ROWS):
    """Three measurements that each say a little about the label."""
    rng = np.random.default_rng(classes)
    label = rng.integers(0, classes, rows)
    columns = {f"x{at}": rng.normal(0.6 * label) for at in range(3)}
    return pd.DataFrame(columns).assign(label=label)


def spoiled(y, share, rng):
    return np.where(rng.random(len(y)) < share, (y + 1) % (y.max() + 1), y)


LEAKS = {
    "copy": lambda y, rng: y,
    "copy in words": lambda y, rng: np.array(["open", "closed", "lost", "won"])[y],
    "copy with 4% wrong": lambda y, rng: spoiled(y, 0.04, rng),
    "copy with gaps": lambda y, rng: np.where(rng.random(len(y)) < 0.03, np.nan, y),
    "copy with jitter": lambda y, rng: y + rng.normal(0, 0.1, len(y)),
    "score that was cut": lambda y, rng: (y + rng.random(len(y))) * 25,
    "finer codes": lambda y, rng: [f"c{k}-{rng.zipf(1.8) % 40}" for k in y],
    "date of the outcome": lambda y, rng: (
        np.datetime64("2024-01-01") + (100 * y + rng.integers(0, 90, len(y))).astype("m8[D]")
    ),
}
TWO_CLASS_LEAKS = {
    "amount that is zero for one class": lambda y, rng: y * rng.gamma(2, 50, len(y)),
    "number filled in for one class": lambda y, rng: np.where(y, rng.random(len(y)), np.nan),
    "reason filled in for one class": lambda y, rng: np.where(
        y, rng.choice([*"abc"], len(y)), None
    ),
    "date filled in for one class": lambda y, rng: pd.Series(
        np.datetime64("2024-01-01") + rng.integers(0, 900, len(y)).astype("m8[D]")
    ).where(y == 1),
}


@pytest.mark.parametrize(
    ("kind", "classes"),
    [(kind, classes) for kind in LEAKS for classes in (2, 4)] + [(k, 2) for k in TWO_CLASS_LEAKS],
)
def test_a_planted_leak_is_named_and_no_other_column(kind, classes):
    frame = honest(classes)
    frame["extra"] = (LEAKS | TWO_CLASS_LEAKS)[kind](
        frame["label"].values, np.random.default_rng(1)
    )
    assert flagged(frame) == ["extra"]
    assert flagged(frame, drop="extra") == []


def test_two_noisy_copies_do_not_hide_each_other():
    frame, rng = honest(), np.random.default_rng(1)
    frame["a"], frame["b"] = (spoiled(frame["label"], 0.03, rng) for _ in range(2))
    assert flagged(frame) == ["a", "b"]


def test_a_leak_of_a_rare_class_is_found():
    frame = honest(rows=5000)
    frame["label"] = frame.index % 100 == 0
    assert flagged(frame) == []
    assert flagged(frame.assign(refund=frame["label"] * 9.5)) == ["refund"]


def iris():
    loaded = datasets.load_iris(as_frame=True)
    return loaded.data.assign(label=loaded.target)


def test_iris_petals_are_no_leak_on_any_split():
    table = trialbook.load_table()
    for seed in range(60):
        assert [w.code for w in trialbook.check(table, seed=seed).warnings] == ["few_test_rows"]


def test_a_noisy_copy_is_found_beside_iris_petals():
    frame = iris()
    assert flagged(frame.assign(x=spoiled(frame["label"], 0.03, np.random.default_rng(0)))) == ["x"]


def test_copies_of_rows_do_not_make_every_column_a_leak():
    assert flagged(pd.concat([honest(rows=150)] * 10)) == []


@pytest.mark.parametrize("options", [{}, {"group": "patient"}])
def test_a_groups_trait_is_no_leak(options):
    patients = honest(rows=60).assign(patient=range(60))
    assert "x0" not in flagged(patients.loc[patients.index.repeat(10)], **options)


def test_a_category_that_only_remembers_groups_is_no_leak():
    patients = honest(rows=60).assign(patient=range(60), street=[f"s{at}" for at in range(60)])
    assert flagged(patients.loc[patients.index.repeat(10)], group="patient") == []


def test_luck_among_many_columns_is_no_leak():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(16, 400)))
    assert flagged(frame.assign(label=[0, 1] * 8)) == []


@pytest.mark.parametrize("numbering", [lambda at: at + 1, lambda at: f"P{at:04}"])
def test_an_identifier_that_predicts_is_reported_and_not_used(numbering):
    frame = iris().assign(Id=[numbering(at) for at in range(150)])
    assert flagged(frame, "identifier_leak") == ["Id"]
    assert not trialbook.check(frame, target="label").columns[-1]["used"]
    assert (
        flagged(
            frame.assign(Id=frame["Id"].sample(frac=1, random_state=0).values), "identifier_leak"
        )
        == []
    )


def test_an_identifier_that_was_asked_for_is_still_reported():
    frame = iris().assign(Id=range(150))
    result = trialbook.check(frame, target="label", features=["Id", "sepal width (cm)"])
    (warning,) = [w for w in result.warnings if w.column == "Id"]
    assert warning.code == "identifier_leak"
    assert "Take it out of --features" in warning.message


def test_an_identifier_that_follows_a_number_is_not_said_to_follow_classes():
    random = np.random.default_rng(0)
    price = np.sort(random.normal(size=300))
    frame = pd.DataFrame({"id": range(300), "x": random.normal(size=300), "price": price})
    (notice,) = [w for w in trialbook.check(frame).warnings if w.code == "identifier_leak"]
    assert "the size of 'price'" in notice.message
    assert "class" not in notice.message
