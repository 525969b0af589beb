import json

import numpy as np
import pandas as pd
import pytest

from tests.support.new_rows import conformed_frame, rows_for
from trialbook.tasks.registry import load_table

# Each file, and the columns that it should be warned about.
WARNED = {
    "iris.data": [],
    "Iris.csv": ["Id"],
    "penguins.csv": [],
    "titanic_train.csv": ["PassengerId", "Ticket", "Cabin"],
    "adult.data.gz": [],
    "winequality-red.csv": ["quality"],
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

    rows = rows_for(table, tables / file)
    for raw in (rows, expected):
        pd.testing.assert_frame_equal(conformed_frame(raw, table.columns), table.frame)
