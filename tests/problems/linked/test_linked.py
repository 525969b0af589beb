import numpy as np
import pandas as pd
import pytest

import trialbook

pytestmark = pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning")  # of drift
START = pd.Timestamp("2022-01-01")


def bank(count=500):
    """A loan fails if its account was spending much before it, and the account then gets a fee."""
    random = np.random.default_rng(0)
    level = random.uniform(20, 80, count)
    granted = START + pd.to_timedelta(np.sort(random.integers(200, 900, count)), "D")
    fails = level + random.normal(0, 8, count) > 60
    loans = pd.DataFrame(
        {
            "account_id": range(count),
            "granted": granted,
            "sum": random.normal(size=count),
            "fails": fails,
        }
    )
    whose = np.repeat(range(count), 40)
    payments = pd.DataFrame(
        {
            "account_id": whose,
            "date": START + pd.to_timedelta(random.integers(0, 1000, len(whose)), "D"),
            "amount": level[whose] + random.normal(0, 5, len(whose)),
        }
    )
    fees = pd.DataFrame({"account_id": loans["account_id"], "date": granted, "amount": 9999.0})
    accounts = pd.DataFrame(
        {
            "id": range(count),
            "branch": random.choice(list("abc"), count),
            "grade": np.where(fails, "D", "A"),
        }
    )
    return loans, {"accounts": accounts, "payments": pd.concat([payments, fees[fails]])}


def test_each_row_knows_only_the_days_before_its_own():
    loans, related = bank()
    checked = trialbook.check(loans, time="granted", related=related)
    table = checked._dataset.table
    past = related["payments"].merge(loans).query("date < granted")
    expected = past.groupby("account_id")["amount"].mean().reindex(loans["account_id"])
    np.testing.assert_allclose(table.frame["mean amount in payments so far"], expected, 1e-5)
    used = [column.name for column in table.features]
    assert "accounts.branch" in used
    assert "accounts.grade" not in used
    assert "knows_the_future" in [notice.code for notice in checked.warnings]
    with pytest.raises(ValueError, match="Name the column of those times with --time"):
        trialbook.check(loans, related=related)


def test_it_takes_the_place_of_a_model_without_the_tables_and_is_kept_up(store):
    loans, related = bank()
    options = {"time": "granted", "plots": False, "drop": "account_id"}
    trialbook.train("logistic", loans[:300], register="m@live", force=True, **options)
    options["drop"] = ["account_id", "accounts.branch"]
    result = trialbook.train("logistic", loans[:300], related=related, **options)
    assert result.metrics["test_roc_auc"] > 0.85
    later = loans[300:]
    assert trialbook.promote(
        result.model_uri, "m@live", later, related=related, plots=False
    ).promoted

    answers = trialbook.predict("models:/m@live", later, related=related, top=20, explain=1)
    assert list(answers.columns[:5]) == [*loans.columns, "prediction"]
    assert answers["fails"].mean() > 0.8
    renewed = trialbook.retrain(
        "models:/m@live", loans, related=related, register="m@live", plots=False
    )
    assert "alias_not_moved" not in [notice.code for notice in renewed.warnings]
    assert "accounts.branch" not in renewed._report.evaluated.table.frame
    with pytest.raises(ValueError, match="also learned from"):
        trialbook.retrain("models:/m@live", loans)


def test_a_table_may_have_nothing_but_a_key_and_a_target():
    loans, related = bank(100)
    checked = trialbook.check(loans[["account_id", "fails"]], related=related["accounts"])
    assert [column["name"] for column in checked.columns if column["used"]] == ["table_1.branch"]


def test_weights_groups_and_a_derived_column_work_as_in_a_table_with_the_same_features(store):
    loans, related = bank(200)
    related = {"accounts": related["accounts"].drop(columns="grade")}
    loans = loans.assign(
        cost=np.exp(loans["sum"] + 3), size=1 + loans.index % 3, team=loans.index // 5
    )
    loans = loans.drop(columns=["granted", "fails"])
    options = {"target": "cost", "weight": "size", "group": "team", "derive": "twice = 2 * sum"}
    options |= {"drop": "account_id", "plots": False}
    linked = trialbook.train("linear", loans, related=related, **options)
    joined = loans.assign(branch=related["accounts"]["branch"])
    plain = trialbook.train("linear", joined, **options)
    assert linked.metrics["test_rmse"] == pytest.approx(plain.metrics["test_rmse"])
    answers = trialbook.predict(linked.model_uri, loans, related=related)
    np.testing.assert_allclose(answers["prediction"], plain.model.predict(joined))


def test_a_key_that_is_named_only_for_its_owner_joins_a_log():
    loans, related = bank(100)
    loans = loans.rename(columns={"account_id": "customer"})
    payments = related["payments"].rename(columns={"account_id": "customer"})
    checked = trialbook.check(loans, time="granted", related={"payments": payments})
    assert "Joined payments.customer=rows.customer" in str(checked)


def test_more_rows_of_the_table_itself_are_refused(tmp_path):
    loans, _ = bank(100)
    files = [tmp_path / f"loans_{year}.csv" for year in (2023, 2024)]
    loans[:50].to_csv(files[0], index=False)
    loans[50:].to_csv(files[1], index=False)
    with pytest.raises(ValueError, match="Put them in one file"):
        trialbook.check(files[0], time="granted", related=files[1:])
