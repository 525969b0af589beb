"""Every figure in a sentence is worked out again here from the predictions."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, f1_score, mean_absolute_error, mean_pinball_loss

from tests.support.fitting import mixed_table, numeric_table, trained
from trialbook.reporting.insights import Insights
from trialbook.reporting.pages.opening import opening_of
from trialbook.reporting.pages.origin import origin_of
from trialbook.reporting.run_report import model_report
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.drivers import drivers
from trialbook.reporting.wording.phrases import counted, percent
from trialbook.rounding import shown


def noise(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, 5))).assign(label=rng.integers(0, 2, rows))


def test_memorised_noise_is_called_overfitting():
    memorised = wording_of(trained(noise(), "xgboost"))
    assert [notice.code for notice in memorised.overfitting()] == ["overfitting"]
    assert "do not show that it does better than guessing" in " ".join(memorised.quality())
    assert wording_of(trained(noise(), "logistic")).overfitting() == []


@pytest.mark.parametrize("seed", [42, 1, 2])
def test_a_perfect_fit_of_iris_is_not_overfitting(seed):
    evaluated = trained(None, "xgboost", seed=seed)
    assert evaluated.metrics["train_accuracy"] > 0.99
    assert wording_of(evaluated).overfitting() == []


def test_under_costs_it_speaks_of_costs_and_names_the_classes(tables):
    options = {"target": "Survived", "cost": "fn=5,fp=1", "coverage": 0.9}
    evaluated = trained(tables / "titanic_train.csv", "logistic", **options)
    wording = wording_of(evaluated)
    labels = evaluated.test.labels
    _, alarms, missed, _ = confusion_matrix(labels, evaluated.test.predicted).ravel()
    quality = " ".join(wording.quality())
    assert f"it costs {(5 * missed + alarms) / len(labels):.3f} a row" in quality
    assert f"Always guessing “1” costs {np.mean(labels == 0):.3f} a row" in quality
    assert "Always guessing “1” gets 38% right" in quality
    assert "missing a “1” costs 5, and a false alarm on a “0” costs 1" in wording.prediction()[1]
    assert f"misses {missed} of" in wording.mistakes()[0]
    assert f"false alarm on {alarms} of" in wording.mistakes()[0]
    assert not any("right" in notice.message for notice in wording.overfitting())


def test_the_mistakes_among_many_classes_are_all_counted():
    evaluated = trained(mixed_table(), "logistic")
    wrong = np.sum(evaluated.test.labels != evaluated.test.predicted)
    assert wording_of(evaluated).mistakes()[0] == f"It is wrong on {wrong} rows."


def test_f1_is_set_beside_always_guessing_the_positive_class():
    evaluated = trained(mixed_table(classes=2), "logistic", metric="f1")
    is_positive = evaluated.test.labels == evaluated.test.positive
    always = f1_score(is_positive, np.ones_like(is_positive))
    assert f"scores {always:.3f} on f1" in wording_of(evaluated).quality()[0]


@pytest.mark.parametrize(
    ("table", "tone", "advice"),
    [
        (mixed_table(), "good", "Try it"),
        (noise(), "bad", "Do not rely on it"),
        (
            noise().assign(code=lambda rows: 3.0 * rows["label"]),
            "caution",
            "whether code will be known",
        ),
    ],
)
def test_the_headline_and_the_advice_follow_the_gravest_finding(table, tone, advice):
    opening = opening_of(model_report(trained(table, "logistic", target="label")))
    assert opening.tone == tone
    assert advice in opening.answers[-1].sentences[0]


def test_a_number_is_set_beside_the_mean_and_its_range_is_explained():
    evaluated = trained(numeric_table(), "linear", coverage=0.9)
    test = evaluated.test
    quality = " ".join(wording_of(evaluated).quality())
    mean = evaluated.table.labels[evaluated.split.train].mean()
    assert f"off by {mean_absolute_error(test.labels, test.predicted):.1f} on average" in quality
    assert f"guessing {mean:.0f} is off by {np.abs(test.labels - mean).mean():.1f}" in quality
    assert f"a range, of about ±{test.sizes.mean() / 2:.0f}," in quality


def test_where_a_few_rows_have_most_of_the_squared_error_it_says_to_go_by_mae():
    rows = numeric_table(600)
    assert wording_of(trained(rows, "linear")).method() == []
    later = numeric_table(300, seed=1)
    later.loc[:1, "label"] += [3000, 1000]
    (sentence,) = wording_of(trained(rows, "linear", test_data=later)).method()
    assert "from 1 of the 300 test rows" in sentence
    assert sentence.endswith("Go by MAE.")


def test_a_curve_by_the_hour_names_both_rush_hours_as_a_what_if():
    random = np.random.default_rng(0)
    hour = random.integers(24, size=2000)
    trips = 20 + 200 * (hour == 8) + 300 * (hour == 17) + random.normal(size=2000)
    insights = Insights(trained(pd.DataFrame({"hour": hour, "trips": trips}), "lightgbm"))
    assert insights.importance.clear_columns == [insights.dependence[0].column]
    assert re.match(r"If only hour goes .* 3\d\d at 17 and 2\d\d at 8,", drivers(insights)[1])


def test_a_page_tells_its_day_its_files_and_the_dates_that_were_tested(tmp_path):
    days = pd.date_range("2020-01-01", periods=200).strftime("%Y-%m-%d")
    numeric_table(200).assign(day=days).to_csv(tmp_path / "log.csv", index=False)
    evaluated = trained(tmp_path / "log.csv", "linear", target="label", time="day")
    first, last = days[np.sort(evaluated.split.test)[[0, -1]]]
    origin = origin_of(evaluated.dataset)
    assert origin.startswith(f"Made on {date.today()} at ")
    assert origin.endswith(f"from log.csv. Tested from {first} to {last}.")


def test_a_quantile_is_judged_by_the_share_below_and_never_called_too_high():
    evaluated = trained(numeric_table(), "linear", quantile=0.9)
    wording = wording_of(evaluated)
    test = evaluated.test
    quality = " ".join(wording.quality())
    pinball = mean_pinball_loss(test.labels, test.predicted, alpha=0.9)
    assert f"weighted error of {pinball:.2f}" in quality
    assert f"for {np.mean(test.labels <= test.predicted):.0%} of them, where 90%" in quality
    (exceeded,) = wording.mistakes()
    assert exceeded.startswith(f"On {np.sum(test.labels > test.predicted)} rows the truth is above")


def test_figures_keep_the_same_digits_and_never_round_to_all_or_none():
    assert [shown(value, 3) for value in (2.564, 13.31, 0.4444)] == ["2.56", "13.3", "0.444"]
    assert [percent(share) for share in (0.996, 1, 0.0004)] == ["99.6%", "100%", "0.04%"]
    assert counted(1, "trial") == "1 trial"
