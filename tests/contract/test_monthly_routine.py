"""Month after month: score the model in use, train a challenger, and let it contest the alias."""

import pytest

import trialbook
from tests.contract.cases import CASES

# The routine is slow, so it is tried once for each way of telling new rows from learned ones.
_TRIED = [case for case in CASES if case.name in ("two classes", "a log", "series", "events")]
pytestmark = pytest.mark.parametrize("case", _TRIED, ids=lambda case: case.name)
LIVE = "models:/m@live"
CHANGED = 5


def holder(store):
    return int(store.get_model_version_by_alias("m", "live").version)


def test_a_change_is_noticed_and_the_model_is_replaced_then_and_not_before(case, store):
    case.compare(case.until(3), register="m@live")
    verdicts = {}
    promoted = {}
    for month in range(4, 8):
        latest = case.new_in(month, CHANGED)
        verdicts[month] = trialbook.evaluate(LIVE, latest, plots=False).verdict
        challenger = trialbook.retrain(LIVE, recent(case, month - 1), plots=False)
        promoted[month] = trialbook.promote(
            challenger.model_uri, "m@live", latest, plots=False
        ).promoted
        if promoted[month]:
            break

    assert [month for month in verdicts if verdicts[month] == "worse"][:2] == [5, 6]
    assert not any(promoted[month] for month in (4, 5))
    assert promoted[6] or promoted[7]
    assert holder(store) > 3


def recent(case, month):
    """Give the rows up to a month, in which the old rule no longer counts once it has changed."""
    return case.until(month, changed=-9 if month >= CHANGED else CHANGED)


def test_a_challenger_that_has_learned_every_row_is_judged_by_its_own_test(case, store):
    case.compare(case.until(2), register="m@live")
    table = case.until(6, changed=-9)
    challenger = trialbook.retrain(LIVE, table, plots=False)
    promotion = trialbook.promote(challenger.model_uri, "m@live", table, plots=False)
    assert (promotion.verdict, holder(store)) == ("b_better", 2)
    assert "of its run's test rows" in promotion.conclusion


def test_register_renews_a_model_and_never_spoils_one(case, store):
    case.compare(case.until(4), register="m@live")
    spoiled = case.blinded(case.until(4), register="m@live")
    assert "alias_not_moved" in [notice.code for notice in spoiled.warnings]
    assert holder(store) == 1
    renewed = trialbook.retrain(LIVE, case.until(8), register="m@live", plots=False)
    assert holder(store) == 3, renewed.warnings
