import pytest

import trialbook
from tests.reporting.fitting import fitted


@pytest.fixture(scope="session")
def iris():
    return trialbook.load_table()


@pytest.fixture(scope="session")
def iris_gd(iris):
    """One-vs-rest at its defaults, which gets 37 of the 45 test rows right."""
    return fitted(iris, "gd")
