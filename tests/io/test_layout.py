import itertools

import numpy as np
import pandas as pd
import pytest

from trialbook.errors import InputError


def codes(table):
    return [warning.code for warning in table.warnings]


@pytest.mark.parametrize(
    "above",
    [
        "Plant survey\n",
        "Plant survey,,,\n,,,\n",
        "Plants, ferns and mosses\n\n",
        "Exported,2024-01-31\nBy,Ana\n\n",
        "# made by a script, version 2, at noon\n# units: cm\n",
        "Size,,Place,\n",
        "Size,Size,Place,Class\n",
    ],
)
def test_rows_above_the_header_are_skipped_with_a_note(above, plants, load, is_plants):
    table = load(above + plants.to_csv(index=False))
    is_plants(table)
    assert any("above it" in note for note in table.notes)


def test_details_above_a_two_column_table(plants, load):
    table = load("Exported,today\nBy,Ana\n\n" + plants[["height", "kind"]].to_csv(index=False))
    assert (table.header, len(table)) == (("height", "kind"), 40)


def test_a_title_above_headerless_data(plants, load, is_plants):
    table = load("Plant survey,,,\n,,,\n" + plants.to_csv(index=False, header=False))
    is_plants(table, "skipped_rows", named=False)


def test_a_sparse_first_row_is_data(plants, load):
    table = load(",,,fern\n" + plants.to_csv(index=False, header=False))
    assert (len(table), codes(table)) == (41, [])


@pytest.mark.parametrize("units", ["cm,count,,", "-,-,,-", "$,,,", "(cm),-,type,name"])
def test_a_row_of_units(units, plants, load, is_plants):
    is_plants(load(plants.to_csv(index=False).replace("\n", f"\n{units}\n", 1)), "skipped_rows")


@pytest.mark.parametrize("first", ["?,?,clay,fern", "tall,3,peat,moss", "NA,NA,NA,fern"])
def test_an_odd_first_row_is_not_units(first, plants, load):
    assert len(load(plants.to_csv(index=False).replace("\n", f"\n{first}\n", 1))) == 41


@pytest.mark.parametrize(
    "below",
    [
        "Total,170,,\n",
        ",170,Total,\n",
        "Mean,4.5,,\n",
        "\nSource: the garden\n",
        "(40 rows affected)\n",
        ",,,\nNote,measured in May,,\nChecked,,,\n",
        "```\n",
    ],
)
def test_totals_and_notes_below(below, plants, load, is_plants):
    is_plants(load(plants.to_csv(index=False) + below), "skipped_rows")


def test_a_category_called_total_is_data(load):
    assert len(load("cover,x,y\n" + "Part,1,0\nTotal,2,1\n" * 3)) == 6


def test_files_joined_with_their_headers(plants, load, is_plants):
    is_plants(
        load(plants[:20].to_csv(index=False) + plants[20:].to_csv(index=False)), "skipped_rows"
    )


def test_numpy_header(plants, load, is_plants):
    is_plants(load("# " + plants.to_csv(index=False)))
    is_plants(load("# " + plants.to_csv(index=False, sep=" ")))


@pytest.mark.parametrize("header", [True, False])
def test_a_table_of_categories(header, load):
    levels = [["vhigh", "high", "low"], ["2", "3", "5more"], ["small", "big"], ["low", "high"]]
    cars = pd.DataFrame(itertools.product(*levels), columns=["buying", "doors", "boot", "safety"])
    cars["class"] = np.where(cars["safety"] == "low", "unacc", "acc")
    table = load(cars.to_csv(index=False, header=header))
    assert (len(table), codes(table)) == (36, [])
    assert table.target == ("class" if header else "column_5")
    assert {column.kind for column in table.columns} == {"category"}


@pytest.mark.parametrize(
    "names",
    [
        ["0", "1", "2", "3", "4"],
        ["0", "1", "2", "3", "target"],
        ["2019", "2020", "2021", "2022", "grade"],
        ["400.5", "410.2", "420.9", "433.1", "class"],
    ],
)
@pytest.mark.parametrize("labels", [["a", "b"], [0, 1]])
def test_numbers_as_names(names, labels, load):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)).round(2))
    text = frame.assign(y=labels * 15).set_axis(names, axis=1).to_csv(index=False)
    table = load(text, target=names[-1])
    assert (table.header, len(table), codes(table)) == (tuple(names), 30, [])


def test_a_doubtful_first_row_names_the_flag(load):
    text = "5.1,3.5,1.4,0.2,rare\n" + "4.9,3.0,1.5,0.3,a\n4.7,3.2,1.3,0.1,b\n" * 5
    table = load(text)
    assert (len(table), codes(table)) == (11, ["ambiguous_header"])
    assert "--header" in table.warnings[0].message
    assert (len(load(text, header=True)), codes(load(text, header=False))) == (10, [])


def test_blank_and_repeated_names(load):
    table = load("x,,x,,x.1,y\n" + "1,,2,3,4,a\n2,,1,5,6,b\n" * 2)
    assert table.header == ("x", "x.2", "Unnamed: 3", "x.1", "y")
    assert codes(table) == ["duplicate_column_names"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is empty"), ("\n \n", "is empty"), ("a,b\n", "no rows"), ("a,b", "no rows")],
)
def test_no_rows(text, message, load):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("above", ["Name,Survey\n", "Name:,Survey\nDate:,2024-01-05\n"])
def test_details_right_above_a_three_column_table(above, plants, load):
    table = load(above + plants.drop(columns="soil").to_csv(index=False))
    assert (table.header, len(table), codes(table)) == (("height", "leaves", "kind"), 40, [])
