"""What a study tells its user when it is cut short, by a signal or by the clock."""

import shlex
from collections.abc import Sequence
from typing import Any

from trialbook.errors import Notice
from trialbook.rounding import shown
from trialbook.tuning.search import Search


def shortfall_of(
    search: Search, rows: int | None, fitted: dict[str, Any], asked: dict[str, Any]
) -> str:
    found = []
    if not search.best:
        found.append(
            "no trial finished, so its settings are untuned and have no cross-validated score"
        )
    elif search.best.rows:
        found.append(f"its best trial fitted only {search.best.rows:,} rows a fold")
    if rows and rows < search.space.shape.rows:
        found.append(
            f"its model is fitted on {rows:,} of the {search.space.shape.rows:,} training rows"
        )
    found += [
        f"its fit stopped at {name}={fitted[name]} of {value}"
        for name, value in asked.items()
        if isinstance(value, int) and fitted[name] != value
    ]
    return ", and ".join(found)


def too_little_time(study: str, search: Search, shortfall: str) -> Notice:
    message = (
        f"{search.name} got too little time to be judged: {shortfall}. Raise --seconds, or "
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
        f"The best so far is {search.name} trial {search.best.number} ({settings}), with a "
        f"cross-validated {search.metric.title} of {shown(search.best.score or 0)}."
    )
