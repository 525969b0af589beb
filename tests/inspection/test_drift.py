import json
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
import pytest

import trialbook
from benchmarks.simulations.churn import customers
from tests.support.fitting import trained
from trialbook.inspection.drift import monitor_of, reliance_of


@pytest.fixture(scope="module")
def model():
    return trained(customers(3000), "logistic").model


def drift(model, rows, pieces=1):
    monitor = monitor_of(model)
    for part in np.array_split(np.arange(len(rows)), pieces):
        typed = model.read(rows.iloc[part])[0]
        monitor.add(typed, model.raw_outputs(typed))
    return [(each.code, each.column) for each in monitor.warnings(partial(reliance_of, model))]


NEW = customers(500, seed=1)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, None),
        ({"region": NEW["region"].replace("west", "W")}, ("unseen_categories", "region")),
        ({"tenure": NEW["tenure"].mask(NEW.index % 4 == 0)}, ("new_gaps", "tenure")),
        ({"tenure": NEW["tenure"] * 30}, ("out_of_range", "tenure")),
        ({"price": NEW["price"] * 1.3}, ("shifted_distribution", "price")),
        ({"price": NEW["price"] * 1.3}, ("shifted_answers", None)),
        ({"contract": "monthly"}, ("shifted_distribution", "contract")),
    ],
)
def test_each_kind_of_change_is_named_with_its_column(model, change, expected):
    found = drift(model, NEW.assign(**change))
    assert expected in found if expected else not found
    assert {column for _, column in found} <= {*change, None}
    assert drift(model, NEW.assign(**change), pieces=7) == found


def test_the_columns_that_the_model_relies_on_come_first(model):
    rows = NEW.assign(region="north", price=NEW["price"] * 1.3)[list(NEW)[::-1]]
    assert [column for _, column in drift(model, rows)] == ["price", "region", None]


def test_a_real_shift_that_is_too_small_to_matter_is_not_reported(model):
    rows = customers(100_000, seed=1)
    assert not drift(model, rows.assign(price=rows["price"] * 1.02))


def test_the_profile_holds_no_rows(model):
    larger = trained(customers(12_000), "logistic").model
    small, large = (len(json.dumps(asdict(each.profile))) for each in (model, larger))
    assert large < 1.2 * small < 5000


def test_check_compares_a_test_table_with_the_training_rows():
    found = trialbook.check(customers(), test_data=NEW.assign(price=NEW["price"] * 1.3))
    assert ("shifted_distribution", "price") in [(w.code, w.column) for w in found.warnings]


def reviews(rows, seed, language="abcdefghijklm"):
    """Words come from a long-tailed vocabulary, so that many are new in any batch."""
    random = np.random.default_rng(seed)
    liked = random.random(rows) < 0.5

    def word(number):
        return "".join(language[int(digit)] for digit in f"{number:03}")

    texts = [
        " ".join(map(word, [*random.zipf(1.3, 12).clip(max=99_999) + 2, int(good)]))
        for good in liked
    ]
    return pd.DataFrame({"review": texts, "stars": random.normal(size=rows), "liked": liked})


def test_text_in_another_language_or_masked_is_told():
    model = trained(reviews(600, 0), "logistic").model
    assert not any(drift(model, reviews(200, seed)) for seed in range(1, 6))
    translated = reviews(200, 1, language="nopqrstuvwxyz")
    masked = translated.assign(review=translated["review"].str.replace(r"\w", "*", regex=True))
    for rows in (translated, masked):
        assert ("unfamiliar_text", "review") in drift(model, rows)


def test_a_few_sentinels_in_training_neither_hide_nor_raise_an_alarm():
    def with_sentinels(rows):
        return rows.assign(price=rows["price"].mask(rows.index % 200 == 0, 999_999))

    model = trained(with_sentinels(customers(3000)), "logistic").model
    assert not drift(model, with_sentinels(NEW))
    in_cents = NEW.assign(price=NEW["price"].mask(NEW.index < 40, NEW["price"] * 100))
    assert ("out_of_range", "price") in drift(model, in_cents)


def test_the_figures_of_a_move_can_be_counted_in_the_rows(model):
    rows = NEW.assign(tenure=NEW["tenure"] + 15)
    monitor = monitor_of(model)
    monitor.add(model.read(rows)[0])
    (move,) = monitor.moves(monitor.warnings())
    assert f"1 to 71, in {(rows['tenure'] > 71).sum()} of 500 rows" in move.words
    assert float(move.now_middle) == rows["tenure"].quantile(0.5, "lower")
    assert move.now_shares[0] == (rows["tenure"] <= float(move.labels[0].split()[-1])).mean()
    assert sum(move.then_shares) == pytest.approx(1)


def test_later_dates_are_said_to_be_after_a_day_and_not_above_it():
    random = np.random.default_rng(0)
    days = random.integers(700, size=1000)
    opened = np.datetime64("2020-01-01") + days.astype("m8[D]")
    rows = pd.DataFrame({"opened": opened, "size": days + 0.5})
    model = trained(rows, "linear", target="size", split="random").model
    monitor = monitor_of(model)
    typed = model.read(rows[days > 400])[0]
    monitor.add(typed, model.raw_outputs(typed))
    messages = [notice.message for notice in monitor.warnings(partial(reliance_of, model))]
    assert any("are later, with 100% after 202" in message for message in messages), messages
