import numpy as np
import pandas as pd
import pytest

import trialbook


def suspects(frame, **options):
    warnings = trialbook.check(frame, target="label", **options).warnings
    return [warning.column for warning in warnings if warning.code == "possible_group"]


def visits(people=40, each=10, likeness=6.0):
    """Rows in runs by person, whose measurements lie around a point of that person's own."""
    rng = np.random.default_rng(0)
    who = np.arange(people).repeat(each)
    x = likeness * rng.normal(size=(people, 5))[who] + rng.normal(size=(len(who), 5))
    return pd.DataFrame(x, columns=[*"abcde"]).assign(who=who, label=rng.integers(0, 2, len(who)))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(("people", "each"), [(10, 50), (40, 10), (2000, 4)])
def test_rows_that_resemble_each_other_reveal_a_group(people, each, as_text, shuffled):
    frame = visits(people, each)
    if as_text:
        frame["who"] = "p" + frame["who"].astype(str)
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    assert suspects(frame) == ["who"]
    assert suspects(frame, group="who") == []


def test_a_column_with_no_sign_of_a_group_is_left_alone():
    assert suspects(visits(likeness=0)) == []


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "subject#", "Speaker", "userid"])
def test_a_name_reveals_a_group(name):
    assert suspects(visits(likeness=0).rename(columns={"who": name})) == [name]


def test_one_class_for_each_value_reveals_a_group():
    frame = visits(likeness=0)
    frame["label"] = np.random.default_rng(0).integers(0, 2, 40)[frame["who"]]
    assert suspects(frame) == ["who"]
    assert suspects(frame.assign(label=frame["who"] > 20)) == []


def test_a_group_inside_an_identifier_is_found():
    frame = visits()
    frame["who"] = [f"S{who}_{at % 10}" for at, who in enumerate(frame["who"])]
    (warning,) = [w for w in trialbook.check(frame).warnings if w.code == "possible_group"]
    assert "'who', without its last number" in warning.message


def test_the_group_is_named_and_not_its_traits():
    frame = visits()
    assert suspects(frame.assign(age=20 + frame["who"] * 7 % 25)) == ["who"]


def test_dropping_a_group_does_not_mend_the_split():
    assert suspects(visits(), drop="who") == ["who"]


def test_a_measurement_that_others_determine_is_no_group():
    rng = np.random.default_rng(0)
    age, month = rng.integers(20, 60, 2000), np.sort(rng.integers(1, 13, 2000))
    label, noise = rng.integers(0, 2, 2000), rng.normal(size=(3, 2000))
    ages = {"age": age, "born": 2024 - age, "income": noise[0], "label": label}
    seasons = {"month": month, "sun": np.sin(month / 2) + noise[1] / 10, "label": label}
    assert suspects(pd.DataFrame(ages)) == []
    assert suspects(pd.DataFrame(seasons).assign(heat=np.cos(month / 2) + noise[2] / 4)) == []


def test_copies_of_rows_do_not_make_a_group():
    frame = visits(likeness=0)
    assert suspects(pd.concat([frame] * 3)) == []
