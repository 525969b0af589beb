"""How a table of durations is read, and what is found in it."""

import numpy as np
import pandas as pd
import pytest

import trialbook
from benchmarks.simulations.outcomes import lifetimes

CUSTOMERS = lifetimes(400, seed=0, censored=0.5).table
HAS_LEFT = CUSTOMERS["left"] == 1
RATES = np.random.default_rng(0).uniform(20, 100, len(CUSTOMERS))


def checked(table, **options):
    return trialbook.check(table, **{"target": "months", "event": "left"} | options)


def columns_with(code, result):
    return {notice.column for notice in result.warnings if notice.code == code}


@pytest.mark.parametrize(
    ("ended", "going_on", "positive"),
    [
        ("Yes", "No", None),
        ("TRUE", "false", None),
        ("Churned", "Active", None),
        ("dead", "alive", None),
        ("x", "", None),
        ("2024-03-01", "", None),
        ("01.03.2024", "31.12.9999", None),
        ("2024-03-01 10:00:00.209900", "", None),
        ("2", "1", "2"),
        ("0", "1", "0"),
    ],
)
def test_an_ending_is_read_as_people_write_it(ended, going_on, positive, tmp_path):
    CUSTOMERS.assign(left=np.where(HAS_LEFT, ended, going_on)).to_csv(
        tmp_path / "a.csv", index=False
    )
    labels = checked(tmp_path / "a.csv", positive=positive)._dataset.table.labels
    assert labels["ended"].tolist() == HAS_LEFT.tolist()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"left": 1 + CUSTOMERS["left"]}, {}, "--positive"),
        ({"active": 1 - CUSTOMERS["left"]}, {"event": "active"}, "a yes means the opposite"),
        ({"stillHere": 1 - CUSTOMERS["left"]}, {"event": "stillHere"}, "the opposite"),
        ({"left": 0}, {}, "No duration has ended"),
        ({"left": CUSTOMERS.index < 5}, {}, "at least 10"),
        ({"months": CUSTOMERS["months"] - 5}, {}, "negative"),
        ({}, {"at": [9999]}, "the data cannot show it"),
        ({}, {"event": None, "at": [12]}, "--event"),
        ({}, {"treatment": "plan"}, "does not go with --event"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        checked(CUSTOMERS.assign(**changes), **options)


def test_a_row_whose_ending_is_unknown_is_left_out():
    result = checked(CUSTOMERS.assign(left=CUSTOMERS["left"].mask(CUSTOMERS.index < 7)))
    assert (result.rows, columns_with("unlabelled_rows", result)) == (393, {"left"})


def test_what_only_a_rows_lifetime_fills_in_is_left_out():
    table = CUSTOMERS.assign(
        rate=RATES,
        charges=RATES * CUSTOMERS["months"],
        calls=np.random.default_rng(1).poisson(CUSTOMERS["months"] / 5),
        reason=np.where(HAS_LEFT & (RATES > 50), "moved", None),
        tier=pd.cut(CUSTOMERS["months"], [0, 12, 48, 999], labels=["bronze", "silver", "gold"]),
    )
    assert columns_with("target_leak", checked(table)) == {"charges", "calls", "reason", "tier"}
    features = checked(table, features=["a", "calls"])._dataset.table.features
    assert [column.name for column in features] == ["a", "calls"]


def test_a_running_total_is_found_where_all_were_watched_equally_long():
    random = np.random.default_rng(0)
    income = random.lognormal(0, 1.2, 1000)
    lifetime = 12 * income * random.exponential(size=1000)
    table = pd.DataFrame({"income": income, "months": lifetime.clip(max=12), "left": lifetime < 12})
    table["orders"] = random.poisson(2 * table["months"])
    assert columns_with("target_leak", checked(table)) == {"orders"}


def test_a_column_that_the_file_is_sorted_by_is_no_range_of_whole_years():
    table = lifetimes(3000, seed=0, censored=0.3).table.sort_values("plan")
    table["months"] = 12 * np.ceil(table["months"] / 12).clip(upper=4)
    assert not columns_with("target_leak", checked(table))


def test_a_trait_that_makes_rows_last_is_kept():
    random = np.random.default_rng(0)
    loyalty = random.normal(size=1000)
    lifetime = 30 * np.exp(loyalty + random.normal(0, 0.3, 1000))
    watched = random.uniform(0, 60, 1000)
    table = pd.DataFrame({"loyalty": loyalty, "months": np.minimum(lifetime, watched)})
    assert not columns_with("target_leak", checked(table.assign(left=lifetime < watched)))


def test_a_duration_beside_a_flag_gets_a_hint():
    (hint,) = trialbook.check(CUSTOMERS, target="months").warnings
    assert (hint.code, "--event 'left'" in hint.message) == ("unfinished_durations", True)
    for name in ("price", "hours_per_week"):
        assert not trialbook.check(CUSTOMERS.rename(columns={"months": name}), target=name).warnings
