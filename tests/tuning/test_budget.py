"""How time is shared out, on made-up records. That the limit holds is in benchmarks/quality.py."""

import time
from dataclasses import dataclass, field, replace

import pytest

import trialbook
from tests.support.fold_caches import fold_cache_of, mixed_table
from trialbook.families.family import Shape
from trialbook.families.registry import get_family
from trialbook.settings import Settings
from trialbook.tasks.classification.task import Classification
from trialbook.tuning.budget import Budget, Clock
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.search import Search
from trialbook.tuning.space import Space


@dataclass(eq=False)
class Recorded:
    """As much of a Search as a budget looks at."""

    space: Space
    records: list = field(default_factory=list)
    best: TrialRecord | None = None
    task, rivals, results = Classification(), (), {}
    metric = Search.metric
    loss = Search.loss

    def ran(self, score, seconds, rows=None):
        record = TrialRecord("complete", len(self.records), {}, {"x": 1}, score, rows=rows)
        record.fold_scores, record.seconds = {"log_loss": [score]}, seconds
        self.records.append(record)
        self.best = min(self.records, key=self.loss)


@pytest.fixture(scope="module")
def small():
    return fold_cache_of(mixed_table())


@pytest.fixture(scope="module")
def large():
    return fold_cache_of(mixed_table(100_000, classes=20))


def budget_of(fold_cache, seconds, count=2, spent=0, families=None):
    families = map(get_family, families or ["logistic"] * count)
    searches = [Recorded(Space(family, fold_cache.shape, {})) for family in families]
    clock = Clock(time.monotonic() - spent, seconds)
    return Budget(clock, searches, fold_cache, Settings(plots=False), lambda: 0), searches


def test_every_family_gets_a_trial_before_any_gets_a_second(small):
    budget, searches = budget_of(small, 1000, count=3)
    for search in searches:
        order = budget.next(searches)
        assert (order.search, order.rows) == (search, None)
        search.ran(0.5, 1)


@pytest.mark.parametrize(("score", "seconds"), [(0.8, 1), (0.5, 20)], ids=["worse", "slower"])
def test_trials_go_to_the_family_that_promises_most_for_its_cost(small, score, seconds):
    budget, (poor, good) = budget_of(small, 1000)
    poor.ran(score, seconds)
    good.ran(0.5, 1)
    for _ in range(8):
        assert budget.next([poor, good]).search is good
        good.ran(0.5, 1)


def test_a_family_that_usually_wins_opens_first_and_on_more_rows(large):
    budget, (gd, mlp) = budget_of(large, 60, families=["gd", "mlp"])
    first = budget.next([gd, mlp])
    assert first.search is mlp
    mlp.ran(0.5, 10, first.rows)
    second = budget.next([gd, mlp])
    assert second.search is gd
    assert second.rows < (first.rows or large.shape.rows) / 10


def test_a_forest_opens_on_more_rows_with_many_classes_and_on_fewer_with_pairs_of_categories():
    forest, plain = get_family("forest"), Shape(100_000, 10, 2)

    def rows(shape):
        return forest.rows_in(forest.time_share(shape), shape)

    assert rows(replace(plain, classes=26)) > 2 * rows(plain)
    assert rows(replace(plain, categories=10, levels=1000)) < rows(plain) / 2


def test_gd_takes_a_text_column_for_the_many_columns_that_it_becomes():
    gd, reviews = get_family("gd"), Shape(2000, 4, 2, texts=1, hurried=True)
    assert gd.search_defaults(reviews, {}) == {"epochs": 50}
    assert gd.search_defaults(replace(reviews, texts=0), {}) == {}


def test_time_is_held_back_for_the_final_fits(small):
    budget, (search,) = budget_of(small, 1000, count=1, spent=905)
    search.ran(0.5, 90)
    assert 50 < budget.left < 90  # of the 95 s on the clock
    assert budget.next([search]) is None


def test_no_trial_follows_once_the_reserves_exceed_the_time_left(large, monkeypatch):
    budget, (search,) = budget_of(large, 60, count=1)
    search.ran(0.5, 0.2, rows=1000)
    monkeypatch.setattr(Budget, "left", 1e-6)  # less than saving the columns takes
    assert budget.next([search]) is None


@pytest.mark.parametrize(("spent", "enough"), [(10, True), (100, False)])
def test_a_blends_member_is_refitted_only_if_the_whole_fit_has_time(small, spent, enough):
    budget, (search,) = budget_of(small, 100, count=1, spent=spent)
    search.ran(0.5, 150)
    assert (budget.member_refit_seconds(search.best) is not None) == enough


def test_families_that_tie_on_a_sample_leave_most_of_the_time_for_trials(large):
    budget, searches = budget_of(large, 100, count=5)
    for search in searches:
        search.ran(0.5, 2, rows=1000)  # on all rows, each would take over a minute
    assert budget.left > 60
    rows, seconds = budget.refit_limits(searches[0], searches[1:])
    assert 1000 < rows < large.shape.rows
    assert seconds > 2


def test_a_large_table_starts_on_a_sample_and_repeats_the_best_setting_on_more_rows(large):
    budget, searches = budget_of(large, 60)
    first = budget.next(searches).rows
    assert first < large.shape.rows / 4
    for search in searches:
        search.ran(0.5, 0.2, first)
    order = budget.next(searches)
    assert order.sampled == {"x": 1}
    assert order.rows is None or order.rows >= 2 * first


def test_a_trial_that_ran_out_of_time_is_tried_on_fewer_rows(large):
    budget, (search,) = budget_of(large, 30, count=1)
    first = budget.next([search]).rows
    search.records.append(TrialRecord("pruned", out_of_time=True, rows=first))
    assert budget.next([search]).rows < first / 2


def test_a_trial_longer_than_the_budget_still_leaves_a_model(store):
    table = mixed_table()
    result = trialbook.search("xgboost", table, seconds=8, rounds=5_000_000, plots=False)
    assert result.trials["complete"] == 0
    assert "too_little_time" in [warning["code"] for warning in result.warnings]
    predicted = trialbook.predict(result.model_uri, table)
    assert (predicted["prediction"] == table["label"]).mean() > 0.7


def test_a_budget_too_small_for_any_model_says_so(store):
    with pytest.raises(ValueError, match="too small a budget for any model"):
        trialbook.compare(seconds=0.001)
