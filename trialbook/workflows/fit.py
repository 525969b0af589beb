"""`train`, `search`, `compare` and `forecast`: each is a plan, carried out and tracked."""

from collections.abc import Callable
from typing import Any, cast

from trialbook.errors import InputError
from trialbook.families.parameters import Params
from trialbook.families.registry import family_name
from trialbook.pipeline.plan import Method, Plan
from trialbook.pipeline.searched import FamilyComparison, FamilySearch
from trialbook.pipeline.steps import carry_out
from trialbook.pipeline.unsearched import OneSetting
from trialbook.problems.interface import SERIES, Problem, problem_asked_for
from trialbook.reporting.results import CompareResult, SearchResult, TrainResult
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.observer import Tracking


def train(call: Invocation, model: Any, source: Any, given: Params) -> TrainResult:
    if isinstance(model, str) and not problem_asked_for(call.settings).own_task:
        family_name(model)  # so that a slip is refused before the table is read
    return _fit(call, source, OneSetting(model, given))


def search(
    call: Invocation, model: Any, source: Any, given: Params, function: Callable | None
) -> SearchResult:
    _check_search(model, bool(call.settings.vary), bool(function))
    return cast(SearchResult, _fit(call, source, FamilySearch(model, given, function)))


def compare(call: Invocation, source: Any) -> CompareResult:
    return cast(CompareResult, _fit(call, source, FamilyComparison()))


def forecast(call: Invocation, source: Any) -> CompareResult:
    return cast(CompareResult, _fit(call, source, FamilyComparison("forecast"), SERIES))


def _fit(
    call: Invocation, source: Any, method: Method, problem: Problem | None = None
) -> TrainResult:
    problem = problem or problem_asked_for(call.settings)
    plan = Plan(source, call.settings, method, problem, started=call.started)
    return carry_out(plan, Tracking(call))


def _check_search(model: Any, has_vary: bool, has_space: bool) -> None:
    is_function = callable(model) and not isinstance(model, type)
    if not isinstance(model, str) and (not is_function or has_vary or has_space):
        raise InputError(
            "search takes a family's name, or a function from an Optuna trial to an estimator; "
            "vary and space are only for a family."
        )
    if has_vary and has_space:
        raise InputError("vary and space both say what to search. Give one.")
