"""What a study tells its user when it is cut short, by a signal or by the clock."""

from collections.abc import Sequence
from typing import Any

from trialbook.tracking.invocation import Invocation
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


def how_to_resume(call: Invocation, name: str) -> str:
    if not call.command:
        return f"To resume it, make the same call with study={name!r}."
    flag = "-P study=" if call.command.startswith("mlflow run") else "--study "
    return f"To resume it: {call.command}" + ("" if call.settings.study else f" {flag}{name}")


def best_so_far(searches: Sequence[Search]) -> str:
    scored = [(search.loss(search.best), n) for n, search in enumerate(searches) if search.best]
    if not scored:
        return "No trial has finished, so there is no best so far."
    search = searches[min(scored)[1]]
    assert search.best
    settings = ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in search.best.sampled.items()
    )
    return (
        f"The best so far is {search.name} trial {search.best.number} ({settings}), with a "
        f"cross-validated {search.metric.title} of {search.best.score:.4f}."
    )
