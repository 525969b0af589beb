"""With no flag, the split follows the copies, groups and time that a table has."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulations import related_tables
from trialbook.errors import InputError
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.precedent import Precedent
from trialbook.settings import Settings


def split_of(table, **options):
    return prepare_dataset(table, Settings.of(options)).split


def questions(split):
    return [(question.kind, *question.columns) for question in split.plan.questions]


def assert_kept_together(dataset, keys):
    keys = np.asarray(keys)
    for fitted, held in [(dataset.split.train, dataset.split.test), *dataset.folds.rows]:
        assert not set(keys[fitted]) & set(keys[held])


def noise(rows=300, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)), columns=[*"abcdef"])
    return frame.assign(label=random.integers(0, 2, rows))


def visits(people=60, one_label=True):
    """Each person's five rows lie around a point of that person's own."""
    random = np.random.default_rng(0)
    who = np.arange(people).repeat(5)
    x = 4 * random.normal(size=(people, 5))[who] + random.normal(size=(len(who), 5))
    label = random.normal(size=people)[who]
    if one_label:
        label = label > 0
    else:
        label += 0.3 * random.normal(size=len(who))
    return pd.DataFrame(x, columns=[*"abcde"]).assign(who=who, label=label)


def hourly(rows=900):
    random = np.random.default_rng(0)
    steps = pd.DataFrame(random.normal(size=(rows, 4)), columns=[*"abc", "label"])
    frame = steps.ewm(alpha=0.05).mean()
    frame.insert(0, "when", pd.date_range("2024-01-25", periods=rows, freq="h"))
    return frame


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("Iris.csv", "Species"),
        ("penguins.csv", "species"),
        ("titanic_train.csv", "Survived"),
        ("wider/concrete.csv", "strength"),
        ("Raisin_Dataset.xlsx", "Class"),
        ("mammography.csv", None),
    ],
)
def test_independent_public_tables_keep_their_random_split(file, target, tables):
    split = split_of(tables / file, target=target)
    assert (split.kind, questions(split)) == ("random", [])
    assert (
        split.test.tolist() == split_of(tables / file, target=target, split="random").test.tolist()
    )


@pytest.mark.parametrize(
    ("file", "options", "kind", "column"),
    [
        ("parkinsons.data", {"target": "status"}, "group", "name"),
        ("winequality-red.csv", {}, "duplicates", None),
        ("wider/bike_hourly.csv", {"drop": ["casual", "registered"]}, "time", "dteday"),
        ("series/pollution.csv", {"target": "pm2.5", "task": "regression"}, "time", "year"),
        ("series/australia_tourism.csv", {}, "time", "date_time"),
        ("series/airline-passengers.csv", {}, "time", "Month"),
    ],
)
def test_related_public_tables_are_split_truly(file, options, kind, column, tables):
    split = split_of(tables / file, **options)
    assert (split.kind, split.column) == (kind, column)
    assert "--split random" in split.reason


def test_a_speaker_and_a_hiring_date_are_second_questions(tables):
    vowels = split_of(tables / "Vowel.csv")
    assert (vowels.kind, questions(vowels)) == ("random", [("group", "V1")])
    assert "--group V1" in vowels.reason
    salaries = split_of(tables / "wider" / "employee_salaries.csv")
    assert salaries.kind == "random"
    assert ("time", "date_first_hired") in questions(salaries)


@pytest.mark.parametrize("seed", range(8))
def test_dates_ids_and_an_order_that_do_not_matter_change_nothing(seed):
    table, _ = related_tables.independent(np.random.default_rng(seed))
    assert split_of(table).kind == "random"


@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("options", [{}, {"id": "id"}])
def test_copies_stay_on_one_side(jitter, options):
    original = np.arange(300).repeat(3)
    frame = noise().iloc[original].reset_index(drop=True)
    frame[[*"abcdef"]] += jitter * np.random.default_rng(1).normal(size=(900, 6))
    frame.insert(0, "id", range(900))
    dataset = prepare_dataset(frame, Settings.of(options))
    assert dataset.split.kind == "duplicates"
    assert_kept_together(dataset, original)


def test_rows_with_other_names_or_of_coarse_columns_are_no_copies():
    twice = pd.concat([noise().round(), noise(seed=1).round()])[["a", "b", "c", "label"]]
    assert twice.duplicated().mean() > 0.5
    assert split_of(twice).kind == "random"
    namesakes = pd.concat([noise()[["a", "b", "label"]]] * 2)
    namesakes.insert(0, "person", [f"Person number {number}" for number in range(600)])
    assert split_of(namesakes).kind == "random"


@pytest.mark.parametrize("spelling", ["{0}", "P{0}", "S{0}_{1}", "P{0}V{1}", "scan-{0}-{1}.png"])
def test_a_patient_with_one_label_stays_on_one_side(spelling):
    frame = visits().sample(frac=1, random_state=0)
    written = [spelling.format(who, row % 5) for row, who in frame["who"].items()]
    dataset = prepare_dataset(frame.assign(who=written), Settings())
    assert (dataset.split.kind, dataset.split.column) == ("group", "who")
    assert "who" not in [column.name for column in dataset.table.features]
    assert_kept_together(dataset, frame["who"])


def test_dropping_a_patients_column_does_not_hide_the_patient():
    assert split_of(visits(), drop="who").kind == "group"


def test_a_class_under_another_name_is_no_group():
    frame = noise(600).assign(label=np.arange(600) % 12)
    frame.insert(0, "file", [f"kind{row % 12}_{row}" for row in range(600)])
    assert split_of(frame.sample(frac=1, random_state=0)).kind == "random"


def test_a_shop_stays_a_feature_and_its_traits_are_not_asked_about():
    frame = visits(one_label=False)
    frame.insert(0, "floor", frame["who"] * 7 % 25)
    dataset = prepare_dataset(frame, Settings())
    assert (dataset.split.kind, questions(dataset.split)) == ("random", [("group", "who")])
    assert "who" in [column.name for column in dataset.table.features]


def test_a_group_of_lone_rows_is_its_repeating_part_or_is_refused():
    frame = visits(one_label=False)
    visit_names = [f"S{who}_{row % 5}" for row, who in frame["who"].items()]
    dataset = prepare_dataset(frame.assign(who=visit_names), Settings(group="who"))
    assert_kept_together(dataset, frame["who"])
    with pytest.raises(InputError, match="keeps no rows together"):
        split_of(frame.assign(who=range(len(frame))), group="who")


@pytest.mark.parametrize("form", ["date", "parts", "order", "row number"])
def test_a_log_is_tested_on_its_latest_rows(form):
    frame = hourly()
    when = frame["when"].dt
    if form == "parts":
        frame = frame.assign(year=when.year, month=when.month, day=when.day, hour=when.hour)
    if form == "row number":
        frame = frame.assign(No=frame.index)
    if form != "date":
        frame = frame.drop(columns="when")
    if form != "order":
        frame = frame.sample(frac=1, random_state=0)
    dataset = prepare_dataset(frame, Settings(target="label"))
    assert dataset.split.kind == "time"
    assert sorted(frame.index[dataset.split.test]) == list(range(630, 900))
    for fitted, held in dataset.folds.rows:
        assert frame.index[fitted].max() < frame.index[held].min()


@pytest.mark.parametrize("spelling", ["%Y%m%d", "%s", "%Y-W%W"])
def test_a_time_may_be_written_as_a_number_or_a_period(spelling):
    days = pd.date_range("2021-01-04", periods=900)
    frame = hourly().assign(when=days.strftime(spelling)).sample(frac=1, random_state=0)
    split = split_of(frame)
    assert (split.kind, split.column) == ("time", "when")
    assert frame.index[split.train].max() < frame.index[split.test].min()


def test_a_file_that_is_sorted_within_parts_or_is_a_grid_is_no_log():
    frame = noise(1200)
    frame.insert(0, "region", np.arange(1200) % 12)
    assert split_of(frame.sort_values(["region", "label"])).kind == "random"
    grid = pd.MultiIndex.from_product([range(10)] * 3, names=[*"abc"]).to_frame(index=False)
    assert split_of(grid.assign(y=np.sin(grid["a"]) * grid["b"] + grid["c"])).kind == "random"


def test_a_state_that_seldom_changes_is_a_log_where_the_sensors_wander():
    frame = hourly(3000).drop(columns="when").assign(label=np.arange(3000) // 170 % 2)
    assert split_of(frame).kind == "time"


def test_a_log_with_a_few_rows_of_unknown_time_trains_on_them():
    frame = hourly()
    frame.loc[[700, 800], "when"] = pd.NaT
    split = split_of(frame)
    assert split.kind == "time"
    assert {700, 800} <= set(split.train)


def test_a_date_that_parts_the_classes_cannot_split_them():
    frame = hourly().assign(label=np.arange(900) >= 700)
    assert split_of(frame).kind == "random"


def test_a_test_table_stays_the_test_and_the_folds_follow_the_evidence():
    frame = hourly()
    dataset = prepare_dataset(frame[:700], Settings(test_data=frame[700:]))
    assert dataset.split.kind == "test_data"
    assert dataset.folds.forward


def test_a_stored_plan_keeps_its_split():
    frame = hourly()
    plan = prepare_dataset(frame, Settings()).split.plan.to_dict()
    unrelated = frame.assign(label=np.random.default_rng(0).normal(size=900))
    assert split_of(unrelated).kind == "random"
    assert prepare_dataset(unrelated, Settings(), Precedent(split_plan=plan)).split.kind == "time"


def tickets(name="fault", count=20, rows=600):
    """The code decides the label."""
    code = np.random.default_rng(0).integers(count, size=rows)
    frame = noise(rows).assign(label=code % 2)
    frame.insert(0, name, [f"F{number}" for number in code])
    return frame


@pytest.mark.parametrize(("name", "count"), [("fault", 20), ("product_id", 8), ("fault", 100)])
def test_codes_that_decide_the_label_stay_and_new_ones_are_asked_about(name, count):
    dataset = prepare_dataset(tickets(name, count), Settings())
    assert (dataset.split.kind, questions(dataset.split)) == ("random", [("group", name)])
    assert dataset.table.columns[0].used


def test_a_name_or_the_times_tell_that_values_will_not_recur():
    split = split_of(tickets("patient"))
    assert split.kind == "group"
    assert "The model does not use 'patient'" in split.reason
    frame = tickets()
    days = frame["fault"].str[1:].astype(int) * 10 + frame.index % 10
    frame.insert(0, "seen", np.datetime64("2020-01-01") + days.to_numpy("m8[D]"))
    assert split_of(frame).kind == "group"


@pytest.mark.parametrize(("name", "kind"), [("who", "random"), ("patient", "group")])
def test_features_keeps_a_column_whose_values_have_one_label(name, kind):
    frame = visits().assign(who=lambda rows: "P" + rows["who"].astype(str))
    settings = Settings(features=(name, "a"))
    dataset = prepare_dataset(frame.rename(columns={"who": name}), settings)
    assert dataset.split.kind == kind
    assert [column.name for column in dataset.table.features] == ["a", name]


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_many_rows_of_unknown_time_wait_for_the_fit_on_all_rows(share):
    frame = hourly().sample(frac=1, random_state=0)
    is_blank = np.random.default_rng(0).random(900) < share
    dataset = prepare_dataset(frame.assign(when=frame["when"].mask(is_blank)), Settings())
    assert (dataset.split.kind, dataset.split.column) == ("time", "when")
    for fitted, held in [(dataset.split.train, dataset.split.test), *dataset.folds.rows]:
        assert frame.index[fitted].max() < frame.index[held].min()
    assert len(dataset.all_rows) == 900


def test_a_date_that_is_mostly_blank_is_a_second_question():
    frame = hourly().sample(frac=1, random_state=0)
    split = split_of(frame.assign(when=frame["when"].where(frame.index % 3 == 0)))
    assert (split.kind, questions(split)) == ("random", [("time", "when")])


@pytest.mark.parametrize(
    ("step", "parts"),
    [
        ("D", {"Jahr": "%Y", "Monat": "%m", "Tag": "%d"}),
        ("D", {"jour": "%d", "mois": "%m", "an": "%y"}),
        ("D", {"p": "%Y", "q": "%j"}),
        ("7D", {"år": "%G", "uke": "%V"}),
        ("h", {"mes": "%m", "día": "%d", "hora": "%H"}),
    ],
)
def test_a_dates_parts_are_known_by_their_values(step, parts):
    times = pd.date_range("2021-03-01", periods=900, freq=step)
    columns = {name: times.strftime(part).astype(int) for name, part in parts.items()}
    frame = hourly().drop(columns="when").assign(**columns).sample(frac=1, random_state=0)
    split = split_of(frame, target="label")
    assert set(split.plan.time) == set(parts)
    assert frame.index[split.train].max() < frame.index[split.test].min()
