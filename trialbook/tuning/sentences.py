"""What a study tells its user when it is cut short, by a signal or by the clock."""

import shlex
from collections.abc import Sequence

from trialbook.errors import Notice
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.rounding import shown
from trialbook.tuning.search import Search


def limits_met(search: Search, asked: FinalFitJob, fitted: FinalFitJob) -> str:
    """Say how a budget cut a family's trials or its final fit short, if it did."""
    limits = []
    if not search.best:
        limits.append(
            "no trial finished, so its settings are untuned and have no cross-validated score"
        )
    elif search.best.rows:
        limits.append(f"its best trial fitted only {search.best.rows:,} rows a fold")
    training_rows = search.space.shape.rows
    if fitted.rows and fitted.rows < training_rows:
        limits.append(
            f"its model is fitted on {fitted.rows:,} of the {training_rows:,} training rows"
        )
    for name, value in asked.params.items():
        if isinstance(value, int) and fitted.params[name] != value:
            limits.append(f"its fit stopped at {name}={fitted.params[name]} of {value}")
    return ", and ".join(limits)


def failed_trials(search: Search) -> list[Notice]:
    failed = [record for record in search.records if record.state == "failed"]
    if not failed:
        return []
    message = f"{len(failed)} of the {search.name} trials failed. The first: {failed[0].reason}"
    return [Notice("trials_failed", None, message)]


def too_little_time(study: str, search: Search, limits: str) -> Notice:
    message = (
        f"{search.name} got too little time to be judged: {limits}. Raise --seconds, or "
        f"go on with --study {shlex.quote(study)}."
    )
    return Notice("too_little_time", None, message)


def why_unscored(study: str, search: Search) -> Notice:
    """Say why a family in a comparison has no complete trial."""
    failed = [record for record in search.records if not record.out_of_time]
    if not failed:
        return too_little_time(study, search, "no trial finished, so it is not on the leaderboard")
    message = (
        f"No {search.name} trial succeeded, so it is not on the leaderboard. "
        f"The first: {failed[0].reason}"
    )
    return Notice("trials_failed", None, message)


def how_to_resume(command: str, name: str, is_named: bool) -> str:
    if not command:
        return f"To resume it, make the same call with study={name!r}."
    if is_named:
        return f"To resume it: {command}"
    flag = "-P study=" if command.startswith("mlflow run") else "--study "
    return f"To resume it: {command} {flag}{name}"


def best_so_far(searches: Sequence[Search]) -> str:
    scored = {search: search.loss(search.best) for search in searches if search.best}
    if not scored:
        return "No trial has finished, so there is no best so far."
    search = min(scored, key=lambda search: scored[search])
    assert search.best
    settings = ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in search.best.sampled.items()
    )
    return (
        f"The best single trial so far is {search.name} trial {search.best.number} ({settings}), "
        f"with a cross-validated {search.metric.title} of {shown(search.best.score or 0)}."
    )
