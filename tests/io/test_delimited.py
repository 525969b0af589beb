import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from trialbook.errors import InputError
from trialbook.io import delimited

SPELLINGS = {
    "plain": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "single spaces": lambda text: text.replace(",", " "),
    "runs of tabs": lambda text: text.replace(",", "\t").replace("\tclay", "\t\tclay"),
    "spaces around cells": lambda text: text.replace(",", " , "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": lambda text: text.replace(",", "  ").replace(".", ","),
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "mixed line ends": lambda text: text.replace("fern\n", "fern\r\n"),
    "no last line end": lambda text: text.rstrip(),
    "blank lines": lambda text: "\n\n" + text.replace("moss\n", "moss\n\n") + "\n",
    "a line of spaces": lambda text: text.replace("moss\n", "moss\n   \n", 1),
    "rows of separators": lambda text: text + ",,,\n,,,\n",
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "trailing separator in some rows": lambda text: text.replace("moss\n", "moss,,\n", 3),
    "trailing separator in the data": lambda text: text.replace("\n", ",\n").replace(
        "kind,", "kind"
    ),
    "trailing separator in the header": lambda text: text.replace("kind", "kind,"),
    "sep line": lambda text: "sep=;\r\n" + text.replace(",", ";"),
    "quotes after spaces": lambda text: text.replace(",clay", ', "clay"'),
    "DOS end of file": lambda text: text + "\x1a",
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_one_table(spelling, header, plants, load, is_plants):
    text = plants.to_csv(index=False, header=header, lineterminator="\n")
    is_plants(load(SPELLINGS[spelling](text)), named=header)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_large_files_are_read_as_small_ones(spelling, plants, load, is_plants, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    is_plants(load(SPELLINGS[spelling](plants.to_csv(index=False, lineterminator="\n"))))


def test_a_large_file_may_change_its_mind_late(load, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    rows = [f"{at / 4},{at % 3 + 2},{at % 50},{at % 2 + 1:03}" for at in range(400)]
    table = load("\n".join(["x,doors,cost,y", *rows, '?,5more,"$1,200.5",001']))
    assert table.classes == ("001", "002")
    assert [column.kind for column in table.columns] == ["number", "category", "number"]
    assert table.frame["x"].isna().tolist() == [False] * 400 + [True]
    assert table.frame["doors"].cat.categories.tolist() == ["2", "3", "4", "5more"]
    assert table.frame["cost"].iloc[-1] == 1200.5


def test_aligned_columns(plants, load, is_plants):
    is_plants(load(plants.to_string(index=False)))
    is_plants(load(plants.to_string(index=False, header=False)), named=False)


def test_aligned_numbers_then_a_tab_and_a_quoted_name(load):
    lines = [f'{at}.0   8   {at * 7 % 11}.5      {at % 2}\t"ford no {at % 3}"' for at in range(20)]
    table = load("\n".join(lines), target="column_4")
    assert table.frame["column_5"].iloc[1] == "ford no 1"
    assert table.frame["column_3"].iloc[1] == 7.5


def test_markdown(plants, load, is_plants):
    lines = [f"| {line} |" for line in plants.to_csv(index=False).replace(",", " | ").splitlines()]
    is_plants(load("\n".join([lines[0], "|---|---:|:---|---|", *lines[1:]])))


@pytest.mark.parametrize(
    "export",
    [
        {"index": True},
        {"index": True, "index_label": False},
        {"index": True, "index_label": False, "sep": " ", "quoting": csv.QUOTE_NONNUMERIC},
    ],
    ids=["pandas", "R write.csv2", "R write.table"],
)
def test_row_names_are_left_out(export, plants, load):
    table = load(plants.to_csv(**export))
    assert table.header == ("Unnamed: 0", *plants.columns)
    assert table.columns[0].left_out.startswith("identifier")
    assert table.frame["height"].tolist() == plants["height"].tolist()


def test_line_breaks_in_the_header_and_in_cells(load):
    table = load('"size\n(cm)",note,y\n' + '1.5,"one,\ntwo ""2""",a\n2.5,plain,b\n' * 3)
    assert table.header == ("size\n(cm)", "note", "y")
    assert table.frame["note"].tolist()[:2] == ['one,\ntwo "2"', "plain"]
    assert table.row_numbers.tolist() == [2, 3, 4, 5, 6, 7]


def test_row_numbers_count_titles_and_blank_lines(load):
    table = load("Survey\n\nx,z,y\n1,5,a\n\n2,4,b\n3,7,\n4,1,a\n")
    assert table.row_numbers.tolist() == [4, 6, 8]


@pytest.mark.parametrize("later", ["", '4,"quoted",b\n'])
def test_an_open_quote_does_not_swallow_rows(later, load):
    with pytest.raises(InputError, match="line 3 opens a quote"):
        load('x,y,z\n1,a,p\n2,b,"q\n3,a,p\n' + later + "5,b,q\n")


def test_quotes_are_plain_text_in_unquoted_tsv(load):
    table = load('y\tx\ttext\nham\t1\t"hello\nspam\t2\tit is 5"\nham\t3\tbye\n', target="y")
    assert table.frame["text"].tolist() == ['"hello', 'it is 5"', "bye"]


def test_a_long_row_is_refused_by_its_line(plants, load):
    with pytest.raises(InputError, match=r"line 42 has 5 cells .* --separator"):
        load(plants.to_csv(index=False) + "1,2,clay, wet,fern\n")


def test_short_rows_are_reported(load):
    table = load("y,x,z\na,1,2\nb,2\na,3,4\nb,4,5\n", target="y")
    assert table.frame["z"].isna().tolist() == [False, True, False, False]
    assert [(w.code, "row 3" in w.message) for w in table.warnings] == [("short_rows", True)]


def test_a_row_that_starts_with_an_error_is_no_comment(load):
    table = load("x,z,y\n#N/A,1,a\n2,2,b\n#DIV/0!,3,a\n4,4,b\n")
    assert table.frame["x"].isna().tolist() == [True, False, True, False]


def test_other_separators_in_cells_do_not_mislead(load):
    table = load("".join(f"{at},red|green;blue,{'ab'[at % 2]}\n" for at in (3, 1, 4, 2, 9, 6)))
    assert table.frame["column_2"].iloc[0] == "red|green;blue"


def test_separator_flag(plants, load, is_plants):
    text = plants.to_csv(index=False, sep=":")
    with pytest.raises(InputError, match="--separator"):
        load(text)
    is_plants(load(text, separator=":"))
    is_plants(load(plants.to_csv(index=False, sep="\t"), separator="tab"))
    with pytest.raises(InputError, match="not one ASCII character"):
        load(text, separator="::")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("rows_before", [0, 3000])
def test_another_encoding_needs_its_flag(encoding, rows_before, load):
    content = ("x,city,y\n" + "1,Rome,a\n" * rows_before + "2,Köln,b\n3,Oslo,a\n").encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        load(content)
    assert "Köln" in load(content, encoding=encoding).frame["city"].tolist()


def test_an_unknown_encoding(load):
    with pytest.raises(InputError, match="'klingon' is not a text encoding"):
        load("x,y\n1,a\n2,b\n", encoding="klingon")


WORDS = st.text('ab ,;|\t"\nü', max_size=6).map(lambda text: f"w{text}w")
SHARED_FOLDER = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@SHARED_FOLDER
@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), WORDS), min_size=4, max_size=12),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(load, rows, separator, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["x", "word", "other", "y"])
    writer.writerows([x, word, at % 3, "ab"[at % 2]] for at, (x, word) in enumerate(rows))
    frame = load(text.getvalue()).frame
    assert list(zip(frame["x"], frame["word"], strict=True)) == rows


@settings(SHARED_FOLDER, max_examples=150)
@given(st.lists(st.sampled_from([*'12ab.,,,; \t"#?\n\n\n\r\0', "1,a\n", "2,b\n"]), max_size=30))
def test_any_text_is_a_table_or_one_message(load, pieces):
    try:
        table, message = load("".join(pieces)), ""
    except InputError as error:
        table, message = None, str(error)
    assert "\n" not in message
    if table is not None:
        assert len(table.frame) == len(table.labels) == len(table.row_numbers)
        assert np.bincount(table.labels).all()
        assert isinstance(table.frame.index, pd.RangeIndex)


def test_aligned_names_and_cells_may_hold_single_spaces(plants, load):
    plants = plants.rename(columns={"height": "height in cm"}).replace("clay", "wet clay")
    table = load(plants.to_string(index=False, col_space=14))
    assert table.header == tuple(plants.columns)
    assert table.frame["soil"].tolist() == plants["soil"].tolist()
    with pytest.raises(InputError, match="6 words above 4 columns"):
        load("height in cm leaves soil kind\n" + "1.5 2 clay fern\n2.5 3 sand moss\n" * 3)
