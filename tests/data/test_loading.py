import numpy as np
import pandas as pd
import pytest

from tests.support.new_rows import conformed_frame, rows_for
from trialbook.data.conform import conform
from trialbook.data.loading import find_column, with_test_rows
from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.io.options import ReadOptions
from trialbook.settings import Settings
from trialbook.tasks.registry import load_table, task_of


def load_test_rows(source, table, options):
    return with_test_rows(source, table, options, task_of(table, Settings()).match_target)


def test_iris_is_the_default():
    table = load_table()
    assert (table.name, table.path, table.target) == ("iris", None, "species")
    assert table.classes == ("setosa", "versicolor", "virginica")
    assert table.frame.columns[2] == "petal length (cm)"
    assert (len(table), table.warnings) == (150, ())
    assert load_table("iris").digest == table.digest


def test_naming_columns(plants):
    assert "The target is the last column, 'kind'" in load_table(plants).notes[-1]
    table = load_table(plants, target=" SOIL")
    assert (table.target, table.notes) == ("soil", ())
    assert find_column(table, "Leaves", "--group").name == "leaves"
    with pytest.raises(InputError, match=r"--time 'leafs' is not a column.*Did you mean 'leaves'"):
        find_column(table, "leafs", "--time")
    with pytest.raises(InputError, match="--group names 'soil', which is the target"):
        find_column(table, "soil", "--group")
    with pytest.raises(InputError, match="--drop names 'kind', which is the target"):
        load_table(plants, drop=["kind"])
    with pytest.raises(InputError, match="could be 'kind', 'Kind'"):
        load_table(plants.assign(Kind=1), target="KIND")


@pytest.mark.parametrize(("column", "value"), [("height", 0.0), ("soil", "peat"), ("kind", "moss")])
def test_any_changed_cell_changes_the_digest(column, value, plants):
    before = load_table(plants).digest
    plants.loc[0, column] = value
    assert load_table(plants).digest != before
    assert len(before) == 32


def test_test_rows_are_read_by_the_training_table(load, saved):
    table = load("note;x;zip;y\n" + "p;1.234,5;02134;1\nq;2,5;10001;2\n" * 2, drop=["note"])
    test = saved("y;zip;x\n2.0;10001;1.234\n;10001;1\n1;99999;?\n", "test.csv")
    both = load_test_rows(test, table, ReadOptions())
    np.testing.assert_equal(both.frame["x"].to_numpy()[4:], [1234, np.nan])
    assert both.frame["zip"].tolist()[3:] == ["10001", "10001", "99999"]
    assert (both.classes, both.labels.tolist()[4:]) == (table.classes, [1, 0])
    assert both.row_numbers.tolist() == [2, 3, 4, 5, 2, 4]
    assert [warning.code for warning in both.warnings] == ["unlabelled_rows"]
    assert both.digest != table.digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,c\n", "has 'c', which no training row has"),
        ("x,z\n1,a\n", "lacks 'y'"),
        ("x,y\n1,\n", "no labels"),
        ("x,y\n1,a\nhigh,b\n", "test.csv: Column 'x', row 3: 'high'"),
    ],
)
def test_bad_test_rows(text, message, load, saved):
    with pytest.raises(InputError, match=message):
        load_test_rows(saved(text, "test.csv"), load("x,y\n1,a\n2,b\n"), ReadOptions())


def test_rows_to_predict_stay_as_written(plants, saved):
    text = "ref,soil,leaves,height\n007, clay,NA,1.50\n,,,\n\n008,NA,3,\n"
    rows = rows_for(load_table(plants), saved(text))
    assert rows.columns.tolist() == ["ref", "soil", "leaves", "height"]
    assert rows.to_numpy().tolist() == [
        ["007", " clay", "NA", "1.50"],
        [""] * 4,
        ["008", "NA", "3", ""],
    ]


@pytest.mark.parametrize("count", [1, 2, 40])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("with_target", [True, False])
def test_rows_with_or_without_header_and_target(count, header, with_target, plants, load, saved):
    plants = plants[["soil", "kind", "height", "leaves"]]
    table = load(plants.to_csv(index=False, header=header), target="kind" if header else "column_2")
    new = plants if with_target else plants.drop(columns="kind")
    rows = rows_for(table, saved(new[:count].to_csv(index=False, header=header), "new.csv"))
    assert (
        conformed_frame(rows, table.features).to_numpy().tolist()
        == table.frame[:count].to_numpy().tolist()
    )


@pytest.mark.parametrize("first", ["", "Garden,,\n,,\n", "sep=,\n", "0,1,2\n"])
def test_what_is_above_headerless_rows_gets_no_prediction(first, plants, load, saved):
    table = load(plants.to_csv(index=False, header=False))
    rows = rows_for(table, saved(first + plants.iloc[:, :3].to_csv(index=False, header=False)))
    pd.testing.assert_frame_equal(conformed_frame(rows, table.features), table.frame)


def test_one_headerless_row_of_words(load, saved):
    table = load("red,big,a\nblue,small,b\n" * 4)
    assert rows_for(table, saved("red,small\n")).to_dict("records") == [
        {"column_1": "red", "column_2": "small"}
    ]
    with pytest.raises(InputError, match="have 5 columns and no header"):
        rows_for(table, saved("1,2,3,4,5\n"))


def test_one_column(load, saved):
    table = load("home town,y\n" + "New York,a\nSan Juan,b\n" * 2)
    assert rows_for(table, saved("home town\nNew York\n")).to_dict("list") == {
        "home town": ["New York"]
    }


def test_columns_are_taken_by_position_only_on_request(plants, saved):
    table, path = load_table(plants), saved("1.5,3,clay\n")
    with pytest.raises(InputError, match="--no-header"):
        rows_for(table, path)
    assert rows_for(table, path, header=False).columns.tolist() == ["height", "leaves", "soil"]


def test_flags_overrule_the_saved_spelling(load, saved):
    table = load("x;day;y\n1.5;2024-01-01;a\n2.5;2024-01-02;b\n")
    rows = rows_for(table, saved("x;day\n1,234;01/02/2024\n"), decimal=",", date_order="dmy")
    assert conformed_frame(rows, table.features).iloc[0].tolist() == [
        1.234,
        pd.Timestamp("2024-02-01"),
    ]


def test_a_stored_model_keeps_percentages_as_points_and_reports_fractions():
    columns = [Column("x", "number", spelling={"unit": "%"})]  # as format 2 saved one
    assert conform(pd.DataFrame({"x": ["12%"]}), columns)[0]["x"] == [12]
    _, warnings = conform(pd.DataFrame({"x": [0.12]}), columns)
    assert [warning.code for warning in warnings] == ["mixed_spelling"]


@pytest.mark.parametrize("extension", ["xlsx", "parquet"])
def test_typed_rows_keep_their_types(extension, plants, tmp_path):
    path = tmp_path / f"new.{extension}"
    (plants.to_excel if extension == "xlsx" else plants.to_parquet)(path, index=False)
    pd.testing.assert_frame_equal(rows_for(load_table(plants), path), plants)


def german_sales(units):
    """The feature and the target have the same cells."""
    return "units;sold\n" + "".join(f"{cell};{cell}\n" for cell in units)


@pytest.mark.parametrize("separator", [";", ","])
def test_whole_numbers_may_later_have_points_between_thousands(separator, saved):
    text = german_sales(range(700, 1000, 3)).replace(";", separator)
    table = load_table(saved(text), task="regression")

    def later(*cells, **options):
        source = saved(german_sales(cells), "later.csv")
        both = load_test_rows(source, table, ReadOptions(**options))
        assert both.frame["units"].tolist() == both.labels.tolist()
        return both.labels[len(table) :].tolist()

    assert later("950", "1.085", "1.120") == [950, 1085, 1120]
    assert later("0.5", "1.085") == [0.5, 1.085]
    assert later("1.085", "1.086", decimal=",") == [1085, 1086]
    with pytest.raises(InputError, match=r"'1\.085' can be read two ways"):
        later("1.085", "1.086")


def test_decimal_points_among_semicolons_stay_decimal_points(saved):
    table = load_table(saved(german_sales(np.arange(100) / 8)), task="regression")
    source = saved(german_sales(["1.085", "1.120", "2"]), "later.csv")
    both = load_test_rows(source, table, ReadOptions())
    assert both.labels[-3:].tolist() == [1.085, 1.12, 2]
