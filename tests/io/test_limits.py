import gzip
import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from trialbook.errors import InputError
from trialbook.io import limits
from trialbook.tasks.registry import load_table


def test_a_decompression_bomb(load):
    with pytest.raises(InputError, match="expands to more than 1,000 times"):
        load(gzip.compress(bytes(16 * limits.MIB)) * 9)


def test_bytes_are_counted_after_decompression(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", limits.MIB)
    with pytest.raises(InputError, match="more than 1 MiB"):
        load(gzip.compress(b"1,a\n2,b\n" * 200_000))


def test_an_endless_line(load):
    with pytest.raises(InputError, match="line longer than 16 MiB"):
        load(b"a" * (limits.MAX_LINE_BYTES + 1))


def test_too_many_columns(load):
    with pytest.raises(InputError, match="25,001 columns; the limit is 25,000"):
        load(("1," * limits.MAX_COLUMNS + "a\n") * 3)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_CELLS"])
@pytest.mark.parametrize("export", ["to_csv", "to_parquet", "to_json"])
def test_too_many_rows(limit, export, plants, load, monkeypatch):
    monkeypatch.setattr(limits, limit, 30)
    with pytest.raises(InputError, match="the limit is 30"):
        load(getattr(plants, export)())


def test_a_far_off_cell_in_a_sheet(load):
    book, content = Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "x", 1
    book.save(content)
    with pytest.raises(InputError, match="spans 1,048,576 rows by 16,384 columns"):
        load(content.getvalue())


def test_too_many_categories(plants, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 10)
    plants["plot"] = [f"p{at % 12}" for at in range(40)]
    assert load_table(plants, target="kind").columns[-1].left_out == "more than 10 categories"
    with pytest.raises(InputError, match="the limit for a category is 10"):
        load_table(plants, target="kind", features=["plot"])


def test_thousands_of_columns(load):
    values = np.random.default_rng(0).normal(size=(12, 2000)).round(4)
    table = load(pd.DataFrame(values).add_prefix("gene").assign(y=[0, 1] * 6).to_csv(index=False))
    np.testing.assert_equal(table.frame.to_numpy(), values)


def test_a_file_that_will_pass_the_limit_is_stopped_early(load, monkeypatch):
    monkeypatch.setattr(limits, "ANY_EXPANSION_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "MAX_BYTES", 20 * limits.MIB)
    part = gzip.compress(np.random.default_rng(0).bytes(20_000) * 50)
    damage = b"\x1f\x8b broken"  # a reader that went on to the limit would trip over this
    with pytest.raises(InputError, match="more than 20 MiB"):
        load(part * 15 + damage + part * 100)


def test_too_many_values_in_json(plants, load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARSED_CELLS", 100)
    with pytest.raises(InputError, match="the limit for JSON is 100"):
        load(plants.to_json(orient="records"))
