import json

import numpy as np
import pandas as pd
import pytest

from trialbook.data.conform import conform
from trialbook.data.loading import load_table, read_rows
from trialbook.io.options import ReadOptions

# Each file, and the columns that it should be warned about.
WARNED = {
    "iris.data": [],
    "Iris.csv": ["Id"],
    "penguins.csv": [],
    "titanic_train.csv": ["PassengerId", "Name", "Ticket", "Cabin"],
    "adult.data.gz": [],
    "winequality-red.csv": [],
    "letterdata.csv": [],
    "mammography.csv": [],
    "parkinsons.data": ["name"],
    "Vowel.csv": ["Class"],
    "Raisin_Dataset.xlsx": [],
}


@pytest.mark.parametrize("file", WARNED)
def test_a_public_table_matches_its_manifest(file, tables):
    manifest = json.loads((tables / "manifest.json").read_text())
    facts = next(entry for entry in manifest if entry["file"] == file)
    table = load_table(tables / file, target=facts["target"])
    assert len(table) == facts["rows"]
    assert dict(zip(table.classes, np.bincount(table.labels), strict=True)) == facts["classes"]
    assert [warning.column for warning in table.warnings] == WARNED[file]

    options = facts["pandas_options"]
    expected = (
        pd.read_csv(tables / file, **options)
        if options
        else pd.read_excel(tables / file, engine="openpyxl")
    )
    expected.columns = table.header
    for name, cells in expected.drop(columns=table.target).select_dtypes("number").items():
        np.testing.assert_allclose(table.frame[name], cells, rtol=1e-14)
    assert [c.missing for c in table.columns] == expected[table.frame.columns].isna().sum().tolist()

    rows = read_rows(tables / file, table.columns, ReadOptions(), table.header, target=table.target)
    for raw in (rows, expected):
        pd.testing.assert_frame_equal(conform(raw, table.columns), table.frame)
