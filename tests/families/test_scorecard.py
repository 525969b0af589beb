"""A scorecard is its printed table."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trialbook
from tests.support.fitting import mixed_table, numeric_table, trained
from trialbook.errors import InputError
from trialbook.families.binning import merged, roundest, run_means
from trialbook.inspection.points import Card
from trialbook.inspection.shapley import contributions
from trialbook.reporting.pages.scorecard import scorecard_blocks


def applicants(rows=3000, seed=0):
    """Risk jumps below an age of 25, rises with debt but for a dip, and is high with no income."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 70, rows),
            "debt": random.uniform(0, 1, rows).round(3),
            "income": np.where(random.random(rows) < 0.15, np.nan, random.gamma(4, 900, rows)),
            "home": random.choice(["own", "rent", "parents"], rows),
            "noise": random.normal(size=rows),
        }
    )
    risk = 2 * (table["age"] < 25) + 3 * table["debt"] - 1.5 * table["debt"].between(0.5, 0.7)
    risk += 2 * table["income"].isna() + (table["home"] == "rent") - 3.5
    return table.assign(risk=np.where(risk > random.logistic(size=rows), "bad", "good"))


def added_up(card, row):
    """Do what a reader of the table would."""
    total = card.iloc[0].filter(like="points")
    for name, bins in card[1:].groupby("column"):
        value = row[name]
        if pd.isna(value):
            is_own = bins["bin"] == "(missing)"
        elif isinstance(value, str):
            is_own = bins["bin"] == (value if value in set(bins["bin"]) else "(any other value)")
        else:
            is_own = (bins["from"] <= value) & (value < bins["below"])
        assert is_own.sum() == 1
        total = total + bins[is_own].iloc[0].filter(like="points")
    return total.to_numpy(float)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (mixed_table(classes=2), {"positive": "class 0"}),
        (mixed_table(classes=2), {"positive": "class 1"}),
        (mixed_table(), {}),
        (numeric_table(), {"quantile": 0.8}),
    ],
)
def test_the_tables_points_add_up_to_the_models_answers(table, options):
    model = trained(table, "scorecard", **options).model
    card = Card.of(model).table
    rows = table[:60].copy()
    rows.loc[:5, ["town", "size [cm]"]] = ["never seen", np.nan]
    rows.loc[6:9, "weight"] = card["from"][card["column"] == "weight"].max()  # on an edge
    totals = np.array([added_up(card, row) for _, row in rows.iterrows()])
    if not model.task.classes:
        assert totals[:, 0] == pytest.approx(model.predict(rows))
        return
    odds = 2 ** (totals / 20)
    chances = model.predict_proba(rows)
    if "positive" in options:
        assert odds[:, 0] / (1 + odds[:, 0]) == pytest.approx(chances[:, model.task.positive])
    else:
        assert odds / odds.sum(axis=1, keepdims=True) == pytest.approx(chances)


def test_it_finds_a_jump_gives_gaps_their_points_and_noise_none():
    card = Card.of(trained(applicants(), "scorecard", {"max_bins": 4}).model).table
    points = card.set_index(["column", "bin"])["points"]
    assert card["column"].value_counts().max() <= 4 + 1
    age = card[card["column"] == "age"].dropna()
    assert age["from"].iloc[np.diff(age["points"]).argmin() + 1] == 25
    two_in_the_log_odds = 2 * 20 / np.log(2)
    with_income = points["income"].drop("(missing)").mean()
    assert points["income", "(missing)"] - with_income == pytest.approx(
        two_in_the_log_odds, rel=0.2
    )
    assert "noise" not in set(card["column"])


def test_bins_read_as_the_table_was_written_and_the_unknown_gets_no_points():
    rows = applicants()
    rows["debt"] = rows["debt"].map("{:.1%}".format)
    rows["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000) * 37 % 700, "D")
    rows["remark"] = [f"seen by clerk {number} once" for number in range(3000)]
    rows.loc[rows["day"].dt.day_of_week > 4, "risk"] = "bad"
    options = {"target": "risk", "split": "random", "kind": {"remark": "text"}}
    model = trained(rows, "scorecard", **options).model
    points = Card.of(model).table.set_index(["column", "bin"])["points"]
    assert points["day (weekday)"].idxmax() in ("Saturday", "Sunday", "Saturday to Sunday")
    assert points["debt"].index[0].endswith("%")
    assert points["home"][["(any other value)", "(missing)"]].tolist() == [0, 0]
    assert "remark" not in [column.name for column in model.columns]


def test_monotone_flattens_a_dip_and_max_columns_shortens_the_card():
    def card_of(**options):
        return Card.of(trained(applicants(), "scorecard", **options).model).table

    def steps_of_debt(card):
        return np.diff(card["points"][(card["column"] == "debt") & card["from"].notna()])

    bound = card_of(monotone={"debt": 1}, max_columns=2)
    assert steps_of_debt(card_of()).min() < 0 < steps_of_debt(bound).min()
    assert set(bound["column"]) == {"", "debt", "income"}


def test_the_cut_off_is_the_least_total_that_is_refused():
    rows = applicants()
    evaluated = trained(rows, "scorecard", cost="fn=5,fp=1")
    card = Card.of(evaluated.model).table
    totals = np.array([added_up(card, row)[0] for _, row in rows[:150].iterrows()])
    cut_off = int(scorecard_blocks(evaluated)[0].partition("From a total of ")[2].partition(",")[0])
    assert cut_off < -30
    assert ((totals >= cut_off) == (evaluated.model.predict(rows[:150]) == "bad")).all()


def test_a_comparison_prints_the_card_if_it_is_chosen_and_else_what_it_costs(store):
    options = {"families": ["xgboost", "scorecard"], "trials": 1, "folds": 3, "plots": False}
    simplest = trialbook.compare(applicants(1500), prefer="simplest", **options)
    assert simplest.family == "scorecard"
    assert "under 25" in simplest.summary()
    stored = pd.read_csv(store.download_artifacts(simplest.run_id, "scorecard.csv"))
    assert stored["points"].tolist() == simplest.scorecard["points"].tolist()

    crossed = applicants(600).assign(risk=lambda rows: (rows["age"] < 44) ^ (rows["debt"] < 0.5))
    result = trialbook.compare(crossed, **options)
    (loss,) = (
        row["metrics"]["cv_log_loss"] for row in result.leaderboard if row["family"] == "scorecard"
    )
    assert f"a person can read whole, has a log loss of {loss:.3f} against" in result.conclusion
    assert "which is a real cost" in result.conclusion
    assert "base points" not in result.summary()


def test_of_nothing_but_words_it_has_only_its_base():
    rows = applicants(200)[["risk"]].assign(remark=[f"the {at}th of a few" for at in range(200)])
    model = trained(rows, "scorecard", target="risk", kind={"remark": "text"}).model
    assert Card.of(model).table["bin"].tolist() == ["(base)"]
    ((values, _),) = contributions(model, model.read(rows)[0])
    assert not values.any()


def test_it_is_refused_for_a_duration(store):
    rows = applicants(300).assign(left=lambda rows: rows["noise"] > 0)
    with pytest.raises(InputError, match="not for --event"):
        trialbook.train("scorecard", rows, target="age", event="left")


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True))
def test_an_edge_parts_its_two_neighbours(pair):
    low, high = sorted(pair)
    assert low < roundest(low, high) <= high


def test_an_edge_is_round():
    pairs = [(4875, 5120), (0.1, 0.3), (-7.5, -6.2), (-3, 8), (24, 25)]
    assert [roundest(*pair) for pair in pairs] == [5000, 0.3, -7, 0, 25]


@pytest.mark.parametrize("price", [0, 1.5])
def test_the_runs_are_the_best_of_all(price):
    random = np.random.default_rng(0)
    points = random.normal(size=(8, 2))
    weights = random.uniform(0.1, 2, (8, 2))

    def cost(runs):
        errors = points - run_means(points, weights, runs)[runs]
        return (weights * errors**2).sum() + price * runs.max()

    cuts = [chosen for count in range(4) for chosen in combinations(range(1, 8), count)]
    least = min(cost(np.isin(np.arange(8), chosen).cumsum()) for chosen in cuts)
    assert cost(merged(points, weights, 4, price)) == pytest.approx(least)
