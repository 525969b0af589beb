import pytest


def test_missing_categories_are_markers_but_not_words(load_column):
    table = load_column(["None", "none", "Na", "-", " red ", "?", "NA", "N/A", "#N/A", ""])
    assert table.frame["x"].cat.categories.tolist() == ["-", "Na", "None", "none", "red"]
    assert table.columns[0].missing == 20
    assert "Read as missing: '#N/A', '?', 'N/A', 'NA'." in table.notes


def test_accents_in_either_unicode_form_are_one_category(load_column):
    table = load_column(["caf\u00e9", "cafe\u0301", "東京"])
    assert table.frame["x"].cat.categories.tolist() == ["café", "東京"]


@pytest.mark.parametrize(
    "cells",
    [["0", "1", "2", "3+"], ["02134", "10001"], ["1234567890123456789", "1234567890123456780"]],
)
def test_levels_and_codes_stay_as_written(cells, load_column):
    table = load_column(cells)
    assert table.frame["x"].tolist() == cells * 4
    assert table.warnings == ()


def test_a_stray_word_among_numbers_is_missing_and_reported(load_column):
    table = load_column([*map(str, range(30)), "ca. 12"])
    assert (table.columns[0].kind, table.columns[0].missing) == ("number", 4)
    (warning,) = table.warnings
    assert warning.code == "unreadable_cells"
    assert "'ca. 12' in rows 32, 63" in warning.message


def test_a_stray_word_among_few_numbers_is_reported(load_column):
    table = load_column(["1", "2", "3"] * 10 + ["two"])
    assert (table.columns[0].kind, table.warnings[0].code) == ("category", "mixed_column")


@pytest.mark.parametrize(
    "other",
    ["NEW YORK", "New York.", "New  York", "new_york", "Ｎｅｗ Ｙｏｒｋ", "<b>New York</b>"],
)
def test_lookalikes_are_kept_apart_and_reported(other, load_column):
    table = load_column(["New York", other])
    assert len(table.frame["x"].cat.categories) == 2
    assert [(w.code, w.column) for w in table.warnings] == [("similar_values", "x")]


def test_signs_and_ranges_are_not_lookalikes(load_column):
    assert load_column(["A", "A-", "A+", "1-10", "11-0", "<=50K", ">50K", "C", "C#"]).warnings == ()
