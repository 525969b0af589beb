import pytest

from tests.contract.cases import CASES
from tests.contract.ways_in import MONTHS, make
from trialbook.problems.interface import PROBLEMS, Problem

WAYS = [(case, way) for case in CASES for way in case.ways_in]


@pytest.fixture(scope="module", autouse=True)
def third_problem():
    """A real problem would declare an option of its own. This one borrows --note."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(
            PROBLEMS, "rates", Problem("rates", "tests.contract.rates", ("note",), "rates")
        )
        yield


@pytest.fixture(scope="module", params=WAYS, ids=lambda pair: f"{pair[0].name}-{pair[1]}")
def made(request, module_store):
    case, way = request.param
    return make(case, way, case.until(MONTHS))
