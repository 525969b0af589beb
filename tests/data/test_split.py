import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from benchmarks.simulations.churn import customers
from trialbook.data.split import make_folds, split_table
from trialbook.errors import InputError
from trialbook.fitting.dataset import prepare_dataset
from trialbook.settings import Settings
from trialbook.tasks.registry import load_table


def frame_of(labels, **columns):
    x = np.random.default_rng(0).normal(size=len(labels))
    return pd.DataFrame({"x": x, **columns, "label": labels})


def posed(frame, **options):
    dataset = prepare_dataset(frame, Settings.of(options))
    return dataset.split, dataset.job_context().folds


def sides(split, folds):
    return [(split.train, split.test), *folds.rows]


@pytest.mark.parametrize(("share", "seed", "stratify"), [(0.3, 42, True), (0.25, 1, False)])
def test_the_default_split_is_scikit_learns(share, seed, stratify):
    table = load_table()
    split = split_table(table, share, seed, stratify)
    train, test = train_test_split(
        range(150), test_size=share, random_state=seed, stratify=table.labels if stratify else None
    )
    assert (split.train.tolist(), split.test.tolist()) == (train, test)


@pytest.mark.parametrize(("rows", "passes"), [(150, 3), (600, 2), (2000, 1)])
def test_each_pass_holds_every_training_row_once_and_small_tables_repeat(rows, passes):
    labels = np.arange(rows) % 10 == 0
    split, folds = posed(frame_of(labels))
    assert (len(folds), folds.per_pass) == (5 * passes, 5)
    assert folds.held_share == pytest.approx(0.25, abs=0.001)
    for start in range(0, len(folds), 5):
        held = [held for _, held in folds.rows[start : start + 5]]
        assert sorted(np.concatenate(held)) == sorted(split.train)
        assert np.ptp([labels[each].sum() for each in held]) <= 1
    for fitted, held in folds.rows:
        assert sorted([*fitted, *held]) == sorted(split.train)
    assert len({tuple(held) for _, held in folds.rows}) == len(folds)


@given(
    st.lists(st.integers(1, 12), min_size=2, max_size=5),
    st.sampled_from([0.05, 0.3, 0.9]),
    st.sampled_from([2, 5, 50]),
)
def test_tiny_classes_are_split_or_refused_in_words(sizes, share, count):
    labels = np.repeat([*"abcde"][: len(sizes)], sizes)
    try:
        split, folds = posed(frame_of(labels), test_size=share, folds=count)
    except InputError:
        assert share == 0.9 or len(labels) < 10
        return
    assert sorted([*split.train, *split.test]) == list(range(len(labels)))
    assert all(len(fitted) and len(held) for fitted, held in sides(split, folds))


def test_a_class_of_one_row_is_trained_on():
    split, _ = posed(frame_of(["a", "b"] * 20 + ["lone"]))
    assert 40 in split.train


@given(st.lists(st.integers(2, 40), min_size=6, max_size=30), st.integers(0, 100), st.booleans())
def test_a_group_stays_on_one_side_of_the_split_and_of_every_fold(sizes, seed, stratify):
    who = np.random.default_rng(seed).permutation(np.arange(len(sizes)).repeat(sizes))
    frame = frame_of(np.arange(len(who)) % 2, who=who)
    split, folds = posed(frame, group="who", seed=seed, stratify=stratify)
    assert len(split.train) + len(split.test) == len(who)
    for fitted, held in sides(split, folds):
        assert len(fitted) * len(held) > 0
        assert not set(who[fitted]) & set(who[held])


def test_uneven_groups_still_give_the_share_of_rows_and_of_each_class():
    who = np.arange(60).repeat([400] + [10] * 59)
    labels = who % 6 == 1
    for seed in range(5):
        split, _ = posed(frame_of(labels, who=who), group="who", seed=seed)
        assert len(split.test) / len(who) == pytest.approx(0.3, abs=0.02)
        assert labels[split.test].sum() / labels.sum() == pytest.approx(0.3, abs=0.11)


def test_rows_with_no_group_are_not_one_group():
    who = np.where(np.arange(200) < 100, np.nan, np.arange(200) // 10)
    split, _ = posed(frame_of(np.arange(200) % 2, who=who), group="who")
    assert 10 < np.isnan(who[split.test]).sum() < 60


@pytest.mark.parametrize(("flag", "features"), [("group", ["x"]), ("time", ["x", "When"])])
def test_a_group_is_no_feature_and_a_time_is_one(flag, features):
    frame = frame_of(np.arange(100) % 2, When=np.arange(100) // 5)
    dataset = prepare_dataset(frame, Settings.of({flag: "when"}))
    assert [column.name for column in dataset.table.features] == features


@pytest.mark.parametrize("days", [2000, 12])
def test_time_trains_on_the_past_in_the_split_and_in_every_fold(days):
    later = np.random.default_rng(0).integers(0, days, 600).astype("m8[D]")
    when = np.datetime64("2020-01-01") + later
    written = pd.Series(when).dt.strftime("%d %b %Y")
    split, folds = posed(frame_of(np.arange(600) % 2, when=written), time="when")
    assert len(split.test) == pytest.approx(180, abs=30)
    assert len(folds) == 5
    for fitted, held in sides(split, folds):
        assert when[fitted].max() < when[held].min()
    assert sorted(np.concatenate(folds.rows[-1])) == sorted(split.train)


def test_a_long_period_is_not_cut_and_does_not_empty_the_training_rows():
    year = np.repeat([2018, 2019, 2020, 2021], [20, 20, 300, 60])
    split, folds = posed(frame_of(np.arange(400) % 2, year=year), time="year")
    assert set(year[split.test]) == {2021}
    assert [set(year[held]) for _, held in folds.rows] == [{2019}, {2020}]


def test_time_with_groups_holds_both_rules():
    when = np.arange(600)
    who = (when + np.random.default_rng(0).integers(0, 30, 600)) // 10
    split, folds = posed(frame_of(when % 2, when=when, who=who), time="when", group="who")
    assert "are not used" in split.description
    for fitted, held in sides(split, folds):
        assert when[fitted].max() < when[held].min()
        assert not set(who[fitted]) & set(who[held])


@pytest.mark.parametrize("options", [{}, {"time": "when"}, {"group": "when"}])
def test_a_test_table_is_the_test_rows_and_needs_no_splitting_column(options):
    frame = frame_of(np.arange(150) % 2, when=np.arange(150) // 5)
    test = frame[100:].drop(columns=list(options.values()))
    split, folds = posed(frame[:100], test_data=test, **options)
    assert (split.train.tolist(), split.test.tolist()) == ([*range(100)], [*range(100, 150)])
    assert max(np.concatenate(rows).max() for rows in folds.rows) < 100


AT = np.arange(60)


@pytest.mark.parametrize(
    ("column", "options", "words"),
    [
        (AT * 0, {"group": "by"}, "single value"),
        (AT * 0, {"time": "by"}, "single value"),
        (AT // 30, {"group": "by"}, "too few groups"),
        (AT // 30, {"time": "by"}, "too few distinct times"),
        (["soon", "late"] * 30, {"time": "by"}, "needs dates or numbers"),
        (np.where(AT == 4, np.nan, AT), {"time": "by"}, "empty in row 5"),
        (AT % 3, {"time": "x", "group": "by"}, "Every group has rows in the test period"),
        (AT % 2, {"time": "by"}, "fewer than two classes"),
        (AT, {"group": "label"}, "which is the target"),
        (AT, {"test_size": 0.999}, "no training rows"),
    ],
)
def test_an_impossible_split_is_refused_in_words(column, options, words):
    with pytest.raises(InputError, match=words):
        posed(frame_of(AT % 2, by=column, z=np.sin(AT)), **options)


def test_the_folds_depend_on_the_seed_alone():
    table = load_table()
    split = split_table(table, 0.3, 42)
    first, again, other = (
        make_folds(table.labels, split, 5, seed).rows[0][1] for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("classes", "given", "expected"),
    [
        (["no", "yes"], None, 1),
        (["fraud", "ok"], "Fraud", 0),
        ([0, 1], 0, 0),
        ([False, True], "false", 0),
        (["'-1'", "'1'"], "-1", 0),
    ],
)
def test_the_positive_class_is_the_second_unless_named(classes, given, expected):
    assert (
        prepare_dataset(frame_of(classes * 20), Settings.of({"positive": given})).task.positive
        == expected
    )


@pytest.mark.parametrize(("classes", "words"), [("ab", "not a class"), ("abc", "for two classes")])
def test_a_wrong_positive_class_is_refused(classes, words):
    with pytest.raises(InputError, match=words):
        prepare_dataset(frame_of([*classes] * 20), Settings(positive="c"))


def test_with_an_id_a_row_keeps_its_side_and_its_fold_when_the_table_is_sorted_or_grows():
    def places(rows):
        dataset = prepare_dataset(rows, Settings(id="customer"))
        ids = rows["customer"].to_numpy()
        found = dict.fromkeys(ids[dataset.split.test], "test")
        for fold, (_, held) in enumerate(dataset.folds.rows[:5]):
            found |= dict.fromkeys(ids[held], fold)
        return found

    rows = customers()
    before = places(rows)
    assert list(before.values()).count("test") == pytest.approx(0.3 * len(rows), rel=0.2)
    assert places(rows.sort_values("price")) == before
    assert places(pd.concat([customers(500, seed=1), rows])).items() >= before.items()
