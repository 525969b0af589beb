"""How a budget is shared out, on made-up records. That --seconds holds is in benchmarks/."""

import time
from dataclasses import replace

import pytest

import trialbook
from tests.support.fitting import mixed_table
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.selection import comparison
from trialbook.settings import Settings
from trialbook.tuning.budgets import TimeBudget, WorkBudget
from trialbook.tuning.by_expected_gain import ByExpectedGain
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.final_fits import FinalFits
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.search import Search
from trialbook.tuning.space import Space


def ran(search, score, seconds, rows=None):
    record = TrialRecord("complete", len(search.records), {}, {"x": 1}, score, rows=rows)
    record.fold_scores = {"log_loss": [score]}
    record.seconds = seconds
    search.records.append(record)
    search.best = min(search.records, key=search.loss)


@pytest.fixture(scope="module")
def small():
    return prepare_dataset(mixed_table(), Settings(plots=False))


@pytest.fixture(scope="module")
def large():
    return prepare_dataset(mixed_table(100_000, classes=20), Settings(plots=False, split="random"))


def final_fits_of(dataset, seconds, count=2, spent=0, refits=False):
    context = dataset.job_context()
    context.cores = 1
    space = Space(get_family("logistic"), context.shape, {})
    deadlines = Deadlines(time.monotonic() - spent, seconds)
    final_fits = FinalFits(dataset, context, deadlines, refits)
    final_fits.searches = [
        Search(space, None, context.task, context.folds, 0) for _ in range(count)
    ]
    budget = TimeBudget(final_fits.searches, deadlines, lambda: final_fits.seconds_for_trials(0))
    return final_fits, budget, final_fits.searches


def scheduled(dataset, seconds, **options):
    _, budget, searches = final_fits_of(dataset, seconds, **options)
    return ByExpectedGain(budget, searches, stops_early=True), budget, searches


def test_every_family_gets_a_trial_before_any_gets_a_second(small):
    scheduler, _, searches = scheduled(small, 1000, count=3)
    for search in searches:
        request = scheduler.next_trial(searches)
        assert (request.search, request.rows) == (search, None)
        ran(search, 0.5, 1)


@pytest.mark.parametrize(("score", "seconds"), [(0.8, 1), (0.5, 20)], ids=["worse", "slower"])
def test_trials_go_to_the_family_that_promises_most_for_its_cost(small, score, seconds):
    scheduler, _, (poor, good) = scheduled(small, 1000)
    ran(poor, score, seconds)
    ran(good, 0.5, 1)
    for _ in range(8):
        assert scheduler.next_trial([poor, good]).search is good
        ran(good, 0.5, 1)


def compared(dataset, scores, earlier_weights=()):
    """A comparison in which each family has had a trial. The first was in an earlier model."""
    context = dataset.job_context()
    space = Space(get_family("baseline"), replace(context.shape, in_comparison=True), {})
    spaces = [replace(space, earlier_weights=earlier_weights), *[space] * (len(scores) - 1)]
    searches = [Search(each, None, context.task, context.folds, 0) for each in spaces]
    for search, score in zip(searches, scores, strict=True):
        search.rivals = searches
        ran(search, score, 1)
    budget = WorkBudget(searches, reference=0.1)
    spent = sum(map(budget.spent, searches))
    return ByExpectedGain(budget, searches, True), searches, (budget.left + spent) / budget.total


@pytest.mark.parametrize(
    ("scores", "share"),
    [
        ([0.50, 0.51, 0.51, 0.52, 0.9], 0.5),
        ([0.50, 0.51, 0.56, 0.6, 0.9], 0.8),
        ([0.50, 0.51, 0.7, 0.8, 0.9], 1),
        ([0.50, 0.51], 1),
    ],
)
def test_a_short_table_gets_less_work_the_more_its_families_agree(small, scores, share):
    assert compared(small, scores)[2] == pytest.approx(share)


def test_a_long_table_gets_all_its_work_however_its_families_agree(large):
    assert compared(large, [0.5] * 5)[2] == pytest.approx(1)


@pytest.mark.parametrize(("score", "goes_on"), [(0.4, False), (0.6, True)])
def test_a_renewal_tries_the_old_models_settings_and_goes_on_only_if_they_lose(
    small, score, goes_on
):
    scheduler, searches, _ = compared(small, [score, 0.5], earlier_weights=(0.7, 0.3))
    assert scheduler.next_trial(searches).search is searches[0]
    ran(searches[0], score, 1)
    assert bool(scheduler.next_trial(searches)) == goes_on


def test_a_blend_is_refined_only_as_far_as_leaves_time_for_all_the_rows(small):
    def effort(seconds, refits):
        final_fits, _, (search,) = final_fits_of(small, seconds, count=1, refits=refits)
        search.space = replace(search.space, family=get_family("lightgbm"))
        ran(search, 0.5, 150)  # one fit takes about 19 s
        search.best.params = {"eta": 0.2, "rounds": 50}
        return final_fits.effort_for([(search, search.best)])

    assert effort(1000, refits=True) == 6
    assert effort(100, refits=False) == pytest.approx(2.5 * effort(100, refits=True), rel=0.02)
    assert effort(40, refits=True) == 1


def test_time_is_held_back_for_the_final_fits(small):
    scheduler, budget, (search,) = scheduled(small, 1000, count=1, spent=905)
    ran(search, 0.5, 90)
    assert 50 < budget.left < 90  # of the 95 s on the clock
    assert scheduler.next_trial([search]) is None


@pytest.mark.parametrize(("spent", "enough"), [(10, True), (100, False)])
def test_a_blends_member_is_refitted_only_if_the_whole_fit_has_time(small, spent, enough):
    final_fits, _, (search,) = final_fits_of(small, 100, count=1, spent=spent)
    ran(search, 0.5, 150)
    assert (final_fits.of_member(search, search.best, 1) is not None) == enough


def test_only_the_leader_on_a_sample_is_refitted_on_more_rows(large):
    final_fits, budget, searches = final_fits_of(large, 100, count=5)
    for search in searches:
        ran(search, 0.5, 5, rows=1000)  # on all rows, each would take minutes
    assert budget.left > 60
    assert final_fits.of_winner(searches[0], is_leader=False).rows == 1000
    assert 1000 < final_fits.of_winner(searches[0], is_leader=True).rows < len(large.split.train)


def test_time_is_held_back_for_the_fit_on_all_rows_but_never_most_of_it(small, large):
    def left(dataset, refits, **trial):
        _, budget, (search,) = final_fits_of(dataset, 100, count=1, refits=refits)
        ran(search, 0.5, **trial)
        return budget.left

    assert left(small, True, seconds=30) < left(small, False, seconds=30) - 1
    assert left(large, True, seconds=5, rows=1000) > 60


def test_the_fit_on_all_rows_takes_no_time_from_a_familys_first_trial(small):
    def left(refits):
        _, budget, (tried, _untried) = final_fits_of(small, 100, refits=refits)
        ran(tried, 0.5, seconds=30)
        return budget.left

    assert left(refits=True) == pytest.approx(left(refits=False), abs=1)


def test_a_large_table_starts_on_a_sample_and_repeats_the_best_setting_on_more_rows(large):
    scheduler, _, searches = scheduled(large, 12, count=6)
    first = scheduler.next_trial(searches).rows
    assert first < len(large.split.train) / 2
    for search in searches:
        ran(search, 0.5, 0.01, first)
    request = scheduler.next_trial(searches)
    assert request.sampled == {"x": 1}
    assert request.rows is None or request.rows >= 2 * first


def test_a_trial_that_ran_out_of_time_is_tried_on_fewer_rows(large):
    scheduler, _, (search,) = scheduled(large, 30, count=1)
    search.records.append(TrialRecord("pruned", out_of_time=True, rows=6000))
    assert scheduler.next_trial([search]).rows < 3000


def test_a_trial_longer_than_the_budget_still_leaves_a_model(store):
    table = mixed_table()
    result = trialbook.search("xgboost", table, seconds=8, rounds=5_000_000, plots=False)
    assert result.trials["complete"] == 0
    assert "too_little_time" in [warning["code"] for warning in result.warnings]
    predicted = trialbook.predict(result.model_uri, table)
    assert (predicted["prediction"] == table["label"]).mean() > 0.7


def test_a_pause_near_the_end_makes_the_result_late_and_no_worse(store, monkeypatch):
    options = {"families": ["logistic", "xgboost", "forest"], "plots": False}
    options |= {"trials": 2, "folds": 2}
    on_time = trialbook.compare(mixed_table(), seconds=600, **options)
    baseline = comparison.baseline_predictions

    def after_a_pause(session):
        object.__setattr__(session.deadlines, "started", time.monotonic() - 1000)
        return baseline(session)

    monkeypatch.setattr(comparison, "baseline_predictions", after_a_pause)
    late = trialbook.compare(mixed_table(), seconds=600, **options)
    assert len(late.leaderboard) == 5
    assert "There was no time to fit the model again" in str(late.warnings)
    assert "trialbook.refit" not in store.get_run(late.run_id).data.tags
    assert late.metrics["test_log_loss"] == pytest.approx(on_time.metrics["test_log_loss"], 0.05)


def test_a_budget_too_small_for_any_model_says_so(store):
    with pytest.raises(ValueError, match="too small a budget for any model"):
        trialbook.compare(seconds=0.001)


def test_the_default_comparison_does_not_depend_on_the_clock(store, monkeypatch):
    options = {"families": ["logistic", "lightgbm", "svm"], "plots": False}
    first = trialbook.compare(mixed_table(), **options)
    clock = time.monotonic
    started = clock()
    monkeypatch.setattr(time, "monotonic", lambda: started + 50 * (clock() - started))
    second = trialbook.compare(mixed_table(), **options)
    assert second.params == first.params
    assert second.metrics["test_log_loss"] == first.metrics["test_log_loss"]
