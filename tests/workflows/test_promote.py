"""Nothing goes live unearned."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import trialbook
from benchmarks.simulations.churn import customers, houses
from tests.support.orders import codes
from trialbook.cli.main import run
from trialbook.tracking import registry
from trialbook.tracking.messages import MoveAlias, Version

pytestmark = pytest.mark.usefixtures("module_store")
ROWS = customers(1500)
LATER = customers(1200, seed=1)
SHUFFLED = ROWS.assign(churn=ROWS["churn"].sample(frac=1, random_state=0).to_numpy())


def train(rows=ROWS, family="logistic", **options):
    return trialbook.train(family, rows, plots=False, **options)


def promote(result, alias, rows=LATER, **options):
    return trialbook.promote(result.model_uri, alias, rows, plots=False, **options)


def aliases(store, name):
    return {
        alias: int(number) for alias, number in store.get_registered_model(name).aliases.items()
    }


@pytest.fixture(scope="module")
def good(module_store):
    return train()


@pytest.fixture(scope="module")
def weak(module_store):
    return train(drop="price")


def test_two_models_are_paired_on_the_rows_that_neither_was_fitted_on(good, weak):
    found = trialbook.diff(weak.model_uri, good.model_uri, on=pd.concat([ROWS, LATER]))
    new = pd.concat([ROWS.iloc[good.test_predictions["row"] - 1], LATER])
    a, b = [log_loss(new["churn"], result.model.predict_proba(new)) for result in (weak, good)]
    assert found.verdict == "b_better"
    assert found.difference["value"] == pytest.approx(b - a)
    assert "1,050 rows that one of them was fitted on are left out" in found.conclusion
    assert trialbook.diff(good, good, on=LATER).verdict == "tied"


def test_models_are_paired_by_their_costs_and_weights(good):
    costly = train(cost="fn=500,fp=5")
    found = trialbook.diff(good, costly, on=LATER)
    assert (found.difference["metric"], found.verdict) == ("cost", "b_better")

    def weighted(seed):
        return houses(600, seed).assign(share=np.arange(600) % 7 + 1)

    a, b = [train(weighted(0), "linear", target="price", weight="share", alpha=n) for n in (1, 500)]
    later = weighted(1)
    errors = [
        root_mean_squared_error(
            later["price"], one.model.predict(later), sample_weight=later["share"]
        )
        for one in (a, b)
    ]
    assert trialbook.diff(a, b, on=later).difference["value"] == pytest.approx(np.diff(errors)[0])
    with pytest.raises(ValueError, match="lack 'share'"):
        trialbook.diff(a, b, on=houses(100, 1))
    with pytest.raises(ValueError, match="predict different things"):
        trialbook.diff(a, good, on=later)


def test_a_challenger_that_knows_a_new_class_can_be_paired(good):
    def with_a_new_class(rows):
        return rows.assign(churn=rows["churn"].mask(rows["tenure"] < 8, "moved"))

    found = trialbook.diff(good, train(with_a_new_class(ROWS)), on=with_a_new_class(LATER))
    assert found.verdict == "b_better"


def test_a_rare_new_class_does_not_let_a_worse_model_in(store):
    def with_a_rare_class(rows):
        return rows.assign(churn=rows["churn"].mask(np.arange(len(rows)) % 50 == 0, "paused"))

    assert promote(train(), "m@live").promoted
    blind = train(with_a_rare_class(LATER), features="region", refit=True)
    for rows in (with_a_rare_class(customers(1200, seed=2)), with_a_rare_class(LATER)):
        promotion = promote(blind, "m@live", rows)
        assert (promotion.difference["metric"], promotion.verdict) == ("accuracy", "a_better")


def test_an_alias_moves_only_to_a_better_model_and_can_go_back(good, weak, module_store, capsys):
    LATER.to_csv("later.csv", index=False)
    assert not promote(train(SHUFFLED), "churn@live").promoted
    assert aliases(module_store, "churn") == {}
    assert promote(weak, "churn@live").promoted

    won = trialbook.promote(good.model_uri, "churn@live", LATER)
    assert (won.promoted, won.version, won.verdict) == (True, 3, "b_better")
    assert aliases(module_store, "churn") == {"live": 3, "previous": 2}
    tags = module_store.get_model_version("churn", "3").tags
    evidence = module_store.get_run(tags["trialbook.promotion.run"])
    assert evidence.data.metrics["difference_log_loss"] == won.difference["value"]
    assert "report.html" in [file.path for file in module_store.list_artifacts(won.run_id)]

    equal = train(customers(1500, seed=2))
    assert run(["promote", equal.model_uri, "churn@live", "later.csv", "--no-plots", "--json"]) == 3
    refusal = json.loads(capsys.readouterr().out)
    assert (refusal["promoted"], refusal["version"], refusal["verdict"]) == (False, 4, "tied")
    assert "is tied with the one in use" in refusal["conclusion"]

    assert run(["promote", "models:/churn@previous", "churn@live", "--force"]) == 0
    assert aliases(module_store, "churn") == {"live": 2, "previous": 3}
    assert [model.name for model in module_store.search_registered_models()] == ["churn"]


def test_rows_that_a_model_was_fitted_on_are_no_evidence(module_store):
    refitted = train(refit=True)
    with pytest.raises(ValueError, match="fitted on 1,200 of the 1,200"):
        promote(refitted, "seen@live", ROWS[:1200])
    assert not module_store.search_model_versions("name = 'seen'")


def test_on_its_own_table_a_model_is_judged_by_what_it_answered_before_it_saw_the_rows(good):
    """The forest has learned every row by heart since, and would seem far the better."""
    assert promote(good, "own@live").promoted
    forest = train(family="forest", min_samples_leaf=1, refit=True)
    promotion = promote(forest, "own@live", ROWS)
    assert not promotion.promoted
    expected = forest.metrics["test_log_loss"] - good.metrics["test_log_loss"]
    assert promotion.difference["value"] == pytest.approx(expected)


def plane(rows=1000, seed=0, noise=1):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.normal(size=rows), "b": random.uniform(0, 10, rows)})
    return table.assign(y=50 + 10 * table["a"] + 2 * table["b"] + noise * random.normal(size=rows))


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (plane(), {"alpha": 3000}, "is really worse"),
        (plane().drop(columns="a"), {}, "is really worse"),
        (plane(seed=1).drop(columns="a"), {}, "cannot answer the test rows"),
        (plane().sample(frac=1, random_state=0), {"test_size": 0.03}, "fitted on nearly all"),
        (plane(), {"quantile": 0.99}, "the mean and the other the 0.99 quantile"),
        (plane().rename(columns={"y": "z"}), {}, "predict different things"),
    ],
)
def test_a_refitted_holder_stays_unless_it_is_shown_to_be_no_better(table, options, reason, store):
    train(plane(), "linear", refit=True, register="m@live")
    (warning,) = [
        notice.message
        for notice in train(table, "linear", register="m@live", **options).warnings
        if notice.code == "alias_not_moved"
    ]
    assert reason in warning
    assert "trialbook promote models:/m/2 m@live" in warning
    assert aliases(store, "m") == {"live": 1}


def test_promote_uses_the_holders_stored_predictions_where_the_table_lost_a_column(store):
    train(plane().assign(c=np.arange(1000) % 7), "linear", target="y", alpha=300, register="m@live")
    challenger = train(plane(), "linear")
    with pytest.raises(ValueError, match="models:/m/1 cannot answer these rows"):
        promote(challenger, "m@live", plane(seed=1))
    assert promote(challenger, "m@live", plane()).promoted


def test_a_refitted_holder_yields_on_its_stored_predictions(store):
    train(plane(), "linear", alpha=300, refit=True, register="m@live")
    train(plane(), "linear", refit=True, register="m@live")
    assert aliases(store, "m") == {"live": 2, "previous": 1}


def test_a_model_that_trails_by_far_does_not_win_for_lack_of_rows(store):
    train(plane(noise=5), "linear", register="m@live")
    result = train(plane(70, seed=3, noise=5), "linear", alpha=20, register="m@live")
    assert "may well be worse" in str(result)
    assert aliases(store, "m") == {"live": 1}


def test_a_model_that_trails_the_baseline_gets_no_alias_though_it_is_free(store):
    assert "alias_not_moved" in codes(train(SHUFFLED, "forest", register="m@live"))
    assert aliases(store, "m") == {}


def test_a_mean_and_a_quantile_are_compared_only_by_a_metric_that_is_named():
    mean = train(plane(), "linear")
    quantile = train(plane(), "linear", quantile=0.9)
    later = plane(seed=1)
    assert "the mean and the other the 0.9 quantile" in trialbook.diff(mean, quantile).conclusion
    with pytest.raises(ValueError, match="each would win by its own measure"):
        trialbook.diff(mean, quantile, on=later)
    assert trialbook.diff(mean, quantile, on=later, metric="mae").verdict == "a_better"
    assert trialbook.diff(mean, quantile, on=later, metric="pinball").verdict == "b_better"


def test_register_adds_the_version_and_guards_the_alias(module_store):
    train(register="guarded@live")
    no_skill = train(SHUFFLED, register="guarded@live")
    worse = train(pd.concat([ROWS, LATER]), drop="price", register="guarded@live")
    compared = trialbook.compare(
        SHUFFLED, families="logistic", trials=1, plots=False, register="guarded@live"
    )
    assert "does not clearly beat the baseline" in str(no_skill)
    assert "really worse" in str(worse)
    assert "alias_not_moved" in codes(compared)
    assert aliases(module_store, "guarded") == {"live": 1}

    assert "alias_not_moved" not in codes(train(LATER, register="guarded@live"))
    assert aliases(module_store, "guarded") == {"live": 5, "previous": 1}
    train(SHUFFLED, register="guarded@live", force=True)
    assert aliases(module_store, "guarded") == {"live": 6, "previous": 5}


def test_of_two_promotions_at_once_the_better_model_holds_the_alias(good, weak, module_store):
    LATER.to_csv("later.csv", index=False)
    train(drop=["price", "contract"], register="race@live")
    command = [sys.executable, "-m", "trialbook", "promote", "--no-plots", "--json"]
    racing = [
        subprocess.Popen(
            [*command, one.model_uri, "race@live", "later.csv"], stdout=subprocess.PIPE
        )
        for one in (weak, good)
    ]
    of_weak, of_good = [json.loads(process.communicate()[0]) for process in racing]
    previous = of_weak["version"] if of_weak["promoted"] else 1
    assert aliases(module_store, "race") == {"live": of_good["version"], "previous": previous}


def test_an_alias_that_moved_meanwhile_is_left(module_store):
    for alias in ("stale", "stale@live"):
        train(register=alias)
    first = Version("stale", "1")
    assert not registry.move_alias(module_store, MoveAlias("live", first, holder=None))
    assert registry.move_alias(module_store, MoveAlias("live", first, Version("stale", "2")))
    assert aliases(module_store, "stale") == {"live": 1, "previous": 2}


def test_a_model_with_skill_replaces_one_that_costs_more_than_guessing():
    """Calling everyone is nearly as cheap as any model here, so a few rows cannot show a lead."""
    train(register="dear@live", threshold=0.9)
    careful = train(cost="fn=500,fp=20")
    promotion = promote(careful, "dear@live", LATER[300:600])
    assert promotion.promoted
    assert "do not show that it" not in str(promotion)
