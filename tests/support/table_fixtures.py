import numpy as np
import pandas as pd
import pytest

from tests.support.fitting import trained
from trialbook.io.options import ReadOptions
from trialbook.tasks.registry import load_table


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes exactly as given, and returns the file's path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(saved):
    """Loads text as a file. Keywords are load_table's own, or else fields of ReadOptions."""

    def load_text(content, *, target=None, features=None, drop=None, **options):
        return load_table(
            saved(content),
            target=target,
            features=features,
            drop=drop,
            options=ReadOptions(**options),
        )

    return load_text


@pytest.fixture
def load_column(load):
    """Loads a table whose column `x` holds these cells, beside a plain feature and a label."""

    def load_cells(cells, separator="\t", **keywords):
        rows = [(cell, str(at % 3), "ab"[at % 2]) for at, cell in enumerate(cells * 4)]
        lines = (separator.join(row) + "\n" for row in [("x", "other", "label"), *rows])
        return load("".join(lines), **keywords)

    return load_cells


@pytest.fixture
def plants():
    """Forty clean rows with a fraction, a count, a category and a label."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "height": rng.normal(20, 9, 40).round(2),
            "leaves": rng.integers(1, 9, 40),
            "soil": rng.choice(["clay", "loam", "sand"], 40),
            "kind": ["fern", "moss"] * 20,
        }
    )


@pytest.fixture
def is_plants(plants):
    """Asserts that a table has exactly the plants' values, and these warnings."""

    def check(table, *codes, named=True):
        if named:
            assert table.header == tuple(plants.columns)
        assert table.frame.iloc[:, 0].tolist() == plants["height"].tolist()
        assert table.frame.iloc[:, 1].tolist() == plants["leaves"].tolist()
        assert table.frame.iloc[:, 2].tolist() == plants["soil"].tolist()
        assert [table.classes[at] for at in table.labels] == plants["kind"].tolist()
        assert table.digest == load_table(plants).digest
        assert [warning.code for warning in table.warnings] == list(codes)

    return check


@pytest.fixture(scope="session")
def iris():
    return load_table()


@pytest.fixture(scope="session")
def iris_gd(iris):
    """One-vs-rest at its defaults, which gets 37 of the 45 test rows right."""
    return trained(iris, "gd")
