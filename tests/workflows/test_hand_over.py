"""What a reader of `predict`'s file meets: its dialect, its reasons and its order."""

import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support import logs
from trialbook.errors import InputError
from trialbook.inspection.reasons import reason_in_words
from trialbook.io import limits


def customers(rows=600, seed=0):
    """Small customers leave, and a long tenure speaks strongly against it."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "spend": random.gamma(2, 100, rows).round(2),
            "tenure": random.integers(1, 60, rows),
            "calls": random.poisson(2, rows),
            "margin": random.integers(1, 9, rows) / 8,
        }
    )
    risk = table["calls"] - table["spend"] / 150 - table["tenure"] / 15
    return table.assign(left=risk > random.logistic(0, 0.5, rows))


NEW = customers(300, 1).drop(columns="left")


@pytest.fixture(scope="module")
def uri(module_store):
    options = {"drop": "margin", "cost": "fn=9,fp=1", "plots": False}
    return trialbook.train("logistic", customers(), **options).model_uri


@pytest.mark.parametrize(
    ("written", "output", "read"),
    [
        ({"sep": ";", "decimal": ","}, "a.csv", {"sep": ";", "decimal": ","}),
        ({"sep": ";"}, "a.csv", {"sep": ";"}),
        ({"decimal": ","}, "a.csv", {"decimal": ","}),
        ({"sep": "|"}, "a.csv", {"sep": "|"}),
        ({"sep": "\t"}, "a.csv", {}),
        ({"sep": ";", "decimal": ","}, "a.tsv", {"sep": "\t", "decimal": ","}),
    ],
)
def test_the_output_keeps_the_separator_and_the_decimal_mark(uri, written, output, read):
    NEW.to_csv("new.csv", index=False, **written)
    assert not trialbook.predict(uri, "new.csv", output=output, top=200).attrs
    expected = trialbook.predict(uri, NEW, top=200).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(output, **read), expected)


def test_the_first_reason_pushed_towards_the_answer(uri):
    answers = trialbook.predict(uri, NEW, explain=3)
    effects = answers.filter(like="effect_").to_numpy()
    towards = effects * np.where(answers["prediction"], 1, -1)[:, None]
    assert (np.diff(towards, axis=1) <= 0).all()
    assert (
        np.abs(effects).argmax(axis=1) > 0
    ).sum() > 10  # by size alone, these came out otherwise
    ranked = trialbook.predict(uri, NEW, explain=3, top="100%")
    assert (np.diff(ranked.filter(like="effect_"), axis=1) <= 0).all()


def test_a_column_that_does_nothing_is_the_last_reason(module_store):
    model = trialbook.train("scorecard", customers(), plots=False)
    assert "margin" not in set(model.scorecard["column"])
    assert (
        trialbook.predict(model.model_uri, NEW, explain=4)["reason_4"]
        .str.startswith("margin")
        .all()
    )


def test_a_numbers_first_reason_is_on_its_side_of_the_typical_answer(module_store):
    model = trialbook.train("linear", customers(), target="spend", plots=False)
    effects = trialbook.predict(model.model_uri, customers(200, 1), explain=9).filter(
        like="effect_"
    )
    assert (np.sign(effects["effect_1"]) == np.sign(effects.sum(axis=1))).all()


def test_a_reason_shows_a_value_as_the_file_had_it(uri):
    with open("typed.csv", "w") as file:
        file.write("Spend;tenure;calls\n1.203,50 €;07;\n")
    with pytest.warns(UserWarning, match="calls"):
        answers = trialbook.predict(uri, "typed.csv", explain=3)
    reasons = set(answers.filter(like="reason_").iloc[0])
    assert reasons == {"spend = 1.203,50 €", "tenure = 07", "calls = (missing)"}


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        (203.85999999999999, "203.86"),
        ("203,85999999999999", "203,86"),
        (0.1 + 0.2, "0.3"),
        (np.float32(203.86), "203.86"),
        (1234567.891, "1234567.891"),
        ("12345678901234567890", "12345678901234567890"),
    ],
)
def test_a_reason_has_no_digits_that_only_a_float_would_add(cell, shown):
    assert reason_in_words("x", cell) == f"x = {shown}"


@pytest.mark.parametrize("column", ["spend", "margin"])
def test_rank_by_ranks_by_what_is_at_stake_in_a_file_of_many_pieces(
    uri, column, monkeypatch, capsys
):
    from trialbook.cli.main import run

    monkeypatch.setattr(limits, "PIECE_BYTES", 2000)
    NEW.reset_index().to_csv("new.csv", index=False, sep=";", decimal=",")
    rank_by = f"probability_True * {column.upper()}"
    assert not run(
        ["predict", uri, "new.csv", "--top", "20", "--rank-by", rank_by, "--output", "a.csv"]
    )
    stakes = trialbook.predict(uri, NEW)["probability_True"] * NEW[column]
    assert pd.read_csv("a.csv", sep=";")["index"].tolist() == stakes.nlargest(20).index.tolist()
    assert f"ranked by {rank_by}," in capsys.readouterr().err


def test_rank_by_alone_orders_all_rows_and_puts_the_unknown_last(uri):
    rows = NEW.assign(margin=NEW["margin"].mask(NEW.index < 2), probability_True=0)
    with pytest.warns(UserWarning, match="rows_not_ranked|columns_renamed") as caught:
        ranked = trialbook.predict(uri, rows, rank_by="CASE WHEN prediction THEN 1 END * margin")
    assert "rows_not_ranked" in str(caught[-1].message)
    stakes = ranked["margin"].where(ranked["prediction_new"])
    assert len(ranked) == len(rows)
    assert stakes[: stakes.count()].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("rank_by", "message"),
    [
        ("probability_True * spent", "Did you mean 'spend'"),
        ("sum(spend)", "cannot be worked out"),
        ("'a' || tenure", "gives text"),
        ("(SELECT 1)", "a query of its own"),
        ("1", "reads no column"),
    ],
)
def test_a_rank_by_that_is_no_number_of_a_row_is_refused(uri, rank_by, message):
    with pytest.raises(InputError, match=message):
        trialbook.predict(uri, NEW, rank_by=rank_by)


@pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning")
def test_a_call_list_is_ranked_by_an_entitys_totals_or_its_own_columns(module_store):
    orders, related = logs.tables(150)
    related = {"customers": related["customers"]}
    options = {"related": related, "max_columns": 2, "plots": False}
    uri = trialbook.train("logistic", orders, **logs.LAPSE, **options).model_uri
    chances = trialbook.predict(uri, orders, related=related).set_index("customer")
    stakes = chances["probability_True"] * orders.groupby("customer")["amount"].sum()
    orders.to_csv("orders.csv", index=False, sep=";", decimal=",")
    for spend in ('"amount in events so far"', "spent"):
        asked = {"top": 10, "rank_by": f"probability_True * {spend}", "output": "calls.csv"}
        trialbook.predict(uri, "orders.csv", related=related, **asked)
        assert pd.read_csv("calls.csv", sep=";")["customer"].tolist() == list(
            stakes.nlargest(10).index
        )
