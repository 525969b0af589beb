"""How a trial is read, and what is found in it."""

import numpy as np
import pandas as pd
import pytest

import trialbook
from benchmarks.simulations.outcomes import trial
from trialbook.problems.uplift.labels import doubly_robust, records
from trialbook.problems.uplift.metrics import EFFECT_ERROR, Effects, Policy, gain_metrics

CAMPAIGN = trial(600, seed=0, effect="same").table
IS_TREATED = CAMPAIGN["offer"] == 1
QINI, POLICY_GAIN = gain_metrics(1.0)


def checked(table, **options):
    return trialbook.check(table, **{"target": "bought", "treatment": "offer"} | options)


def columns_with(code, result):
    return {notice.column for notice in result.warnings if notice.code == code}


def effects_of(observed, predicted, price=0.0):
    observed, predicted = np.array([observed, predicted], float)[:, :, None]
    unread = np.zeros(len(observed))
    labels = records(unread, unread, observed, np.ones(observed.shape))
    return Effects(labels, predicted, predicted[:, 0], Policy((price,)))


@pytest.mark.parametrize(
    ("treated", "untreated", "control"),
    [
        ("Yes", "No", None),
        ("treatment", "Control", None),
        ("Coupon", "No E-Mail", None),
        ("coupon", "", None),
        ("A", "B", "b"),
    ],
)
def test_the_control_is_found_as_people_write_it(treated, untreated, control, tmp_path):
    table = CAMPAIGN.assign(offer=np.where(IS_TREATED, treated, untreated))
    table.to_csv(tmp_path / "a.csv", index=False)
    labels = checked(tmp_path / "a.csv", control=control)._dataset.table.labels
    assert labels["arm"].tolist() == CAMPAIGN["offer"].tolist()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"offer": np.where(IS_TREATED, "A", "B")}, {}, "--control"),
        ({"offer": 0}, {}, "nothing can be compared"),
        ({"offer": CAMPAIGN.index < 8}, {}, "each arm needs"),
        ({"offer": CAMPAIGN.index}, {}, "Group them"),
        ({"offer": CAMPAIGN["a"] > 0}, {}, "hardly overlap"),
        ({"bought": CAMPAIGN["plan"]}, {}, "Merge them into two"),
        ({"bought": CAMPAIGN["a"].mask(CAMPAIGN["a"] < 0)}, {}, "If a blank means 0"),
        ({}, {"treatment": None, "control": "0"}, "--treatment"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        checked(CAMPAIGN.assign(**changes), **options)


@pytest.mark.parametrize(("name", "aim"), [("bought", 1), ("churned", -1), ("no_show", -1)])
def test_a_harm_is_to_be_lowered(name, aim):
    table = CAMPAIGN.rename(columns={"bought": name})
    assert checked(table, target=name)._dataset.task.outcome.aim == aim
    opposite = "less" if aim > 0 else "more"
    assert checked(table, target=name, positive=opposite)._dataset.task.outcome.aim == -aim


def test_what_decided_the_treatment_is_kept_and_allowed_for():
    table = trial(4000, seed=0, effect="same", is_amount=True, confounding=1).table
    result = checked(table)
    assert columns_with("not_randomised", result) == {"b"}
    assert not columns_with("target_leak", result)
    assert table.groupby("offer")["bought"].mean().diff()[1] > 1
    assert result._dataset.table.labels["_effects"].mean() == pytest.approx(0.3, abs=0.1)


def test_what_was_measured_after_the_treatment_is_left_out():
    table = trial(3000, seed=0, effect="none").table
    random = np.random.default_rng(0)
    came = random.random(len(table)) < 0.3 + 0.2 * table["offer"]
    used = table["offer"] * random.integers(0, 2, len(table))
    table = table.assign(came=came, bought=table["bought"] * came, used=used)
    table["minutes"] = (came * random.exponential(5, len(table))).round(1)  # 0 for a few who came
    table["discount"] = 10 * table["offer"]
    result = checked(table)
    assert columns_with("target_leak", result) == {"came", "used", "minutes", "discount"}
    assert not columns_with("not_randomised", result)

    result = checked(table[["a", "came", "offer", "bought"]].rename(columns={"came": "has_app"}))
    assert columns_with("not_randomised", result) == {"has_app"}


def test_hillstroms_visits_came_after_the_mails(tables):
    table = pd.read_csv(tables / "outcomes" / "hillstrom.csv").head(20_000)
    result = checked(table, target="conversion", treatment="segment")
    assert columns_with("target_leak", result) == {"visit", "spend"}
    assert not columns_with("not_randomised", result)


def test_test_rows_do_not_sway_the_effects_of_the_training_rows():
    table = trial(600, seed=0, effect="step", is_amount=True).table
    test = trial(200, seed=1, effect="step", is_amount=True).table
    effects = []
    for rows in (test, test.assign(bought=100 * test["a"])):
        dataset = checked(table, test_data=rows)._dataset
        effects.append(dataset.table.labels["_effects"][dataset.split.train])
    np.testing.assert_array_equal(*effects)


@pytest.mark.parametrize("wrong", ["outcomes", "chances"])
def test_the_effect_is_right_if_either_model_is(wrong):
    random = np.random.default_rng(0)
    x = random.random(100_000)
    chances = np.column_stack([0.8 - 0.6 * x, 0.2 + 0.6 * x])
    arms = (random.random(len(x)) < chances[:, 1]).astype(int)
    expected = np.column_stack([3 * x, 3 * x + 1])
    outcomes = 3 * x + arms + random.normal(size=len(x))
    if wrong == "outcomes":
        expected[:] = 0
    else:
        chances[:] = 0.5
    labels = doubly_robust(outcomes, arms, expected, chances)
    assert labels["_effects"].mean() == pytest.approx(1, abs=0.05)


def test_only_one_effect_for_all_is_sure_to_gain_nothing():
    observed = [4, 2, 1, -3]
    assert POLICY_GAIN.interval(effects_of(observed, [1, 1, 1, 1])) == (0, 0)
    low, high = POLICY_GAIN.interval(effects_of(observed, [4, 3, 2, 1]))
    assert low < 0 < high


def test_the_scores_of_four_rows():
    observed = [4, 2, 1, -3]
    in_order = effects_of(observed, observed)
    assert POLICY_GAIN(in_order) == pytest.approx(3 / 4)  # the last row's harm is avoided
    assert POLICY_GAIN(effects_of(observed, observed, price=1.5)) == pytest.approx(3 / 4)
    curve = np.cumsum([0, *observed]) / 4
    assert QINI(in_order) == pytest.approx(np.trapezoid(curve, dx=1 / 4) - curve[-1] / 2)
    assert EFFECT_ERROR(in_order) == 0

    one_for_all = effects_of(observed, [1, 1, 1, 1])
    assert [metric(one_for_all) for metric in (POLICY_GAIN, QINI, EFFECT_ERROR)] == [0, 0, 1]
