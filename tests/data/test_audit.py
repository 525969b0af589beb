import json

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import trialbook

AUDITED = {
    "iris.data": {"few_test_rows"},
    "Iris.csv": {"few_test_rows", "identifier_leak"},
    "penguins.csv": set(),
    "titanic_train.csv": set(),
    "adult.data.gz": set(),
    "winequality-red.csv": {"rare_classes"},
    "letterdata.csv": set(),
    "mammography.csv": {"class_imbalance"},
    "parkinsons.data": set(),
    "Vowel.csv": set(),
    "Raisin_Dataset.xlsx": set(),
}


def found(table, **options):
    return {w.code: w.message for w in trialbook.check(table, **options).warnings}


def clean(rows=400, shares=(0.5, 0.5)):
    rng = np.random.default_rng(0)
    label = rng.choice([*"abc"][: len(shares)], rows, p=shares)
    return pd.DataFrame(rng.normal(size=(rows, 3)), columns=[*"xyz"]).assign(label=label)


@pytest.mark.parametrize("file", AUDITED)
def test_a_public_table_gets_the_warnings_that_it_deserves(file, tables):
    manifest = json.loads((tables / "manifest.json").read_text())
    target = next(entry["target"] for entry in manifest if entry["file"] == file)
    table = trialbook.load_table(tables / file, target=target)
    for seed in (42, 1):
        assert found(table, seed=seed).keys() - {w.code for w in table.warnings} == AUDITED[file]


@pytest.mark.parametrize("name", ["wine", "breast_cancer", "digits"])
def test_scikit_learns_tables_are_clean(name):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert found(frame).keys() <= {"column_left_out"}


def test_copies_in_a_test_table_are_counted():
    frame = clean()
    assert found(frame) == {}

    assert "60 of the 60 test rows" in found(frame, test_data=frame[:60])["duplicate_rows"]


def test_coarse_rows_that_coincide_are_no_copies():
    frame = clean(1000)
    frame[[*"xyz"]] = frame[[*"xyz"]].round()
    assert frame.duplicated().mean() > 0.5
    assert found(frame) == {}


def test_rare_classes_are_named():
    frame = clean()
    frame.loc[:5, "label"] = "odd"
    assert found(frame).keys() == {"rare_classes"}
    assert "'odd' (4)" in found(frame)["rare_classes"]


def test_a_class_with_no_test_row_is_named():
    frame = clean().assign(day=np.arange(400) // 4)
    frame.loc[:30, "label"] = "early"
    assert "'early'" in found(frame, target="label", time="day")["untested_classes"]


def test_imbalance_is_reported_where_accuracy_misleads():
    assert "Always answering 'a'" in found(clean(shares=(0.9, 0.1)))["class_imbalance"]
    assert found(clean(shares=(0.7, 0.3))) == {}


def test_few_test_rows_or_groups_are_reported():
    assert "3.3 points" in found(clean(100))["few_test_rows"]
    frame = clean().assign(site=np.arange(400) % 7)
    assert "only 2 of the groups" in found(frame, target="label", group="site")["few_test_rows"]


def test_a_test_table_is_checked_against_groups_and_times():
    frame = clean().sample(frac=1, random_state=0).assign(when=np.arange(400) // 10)
    apart = {"target": "label", "test_data": frame[300:]}
    overlapping = {"target": "label", "test_data": frame[275:]}
    assert found(frame[:300], group="when", **apart) == {}
    assert found(frame[:300], time="when", **apart) == {}
    assert "3 groups" in found(frame[:300], group="when", **overlapping)["shared_groups"]
    assert "15 of" in found(frame[:300], time="when", **overlapping)["early_test_rows"]
