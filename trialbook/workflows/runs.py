"""`runs`: the user's own runs, the latest or the best first."""

import re
from collections.abc import Mapping

from trialbook.errors import InputError, Notice, choices_for
from trialbook.reporting.results import RunsResult
from trialbook.tracking.connection import ask
from trialbook.tracking.location import STORE_REMEDY, store_exists
from trialbook.tracking.messages import ListRuns


def runs(
    experiment: str | None, sort: str | None, tags: Mapping[str, str], limit: int
) -> RunsResult:
    if sort is not None:
        sort = _metric_key(sort)
    query = ListRuns(experiment, sort, dict(tags), limit + 1)
    found = ask(query, "The list of runs", STORE_REMEDY) if store_exists() else []
    known = sorted({name for run in found for name in run["metrics"]})
    if sort and found and sort not in known:
        raise InputError(f"No run has the metric {sort!r}. {choices_for(sort, known)}")
    warnings = []
    if len(found) > limit:
        message = f"These are the first {limit:,} runs. --limit shows more."
        warnings.append(Notice("more_runs", None, message))
    return RunsResult(runs=found[:limit], warnings=warnings, _sort=sort)


def _metric_key(given: str) -> str:
    """A metric's bare name stands for its test score."""
    if not re.fullmatch(r"[\w .-]+", given):
        raise InputError(
            f"--sort {given!r} is no metric. Give one such as cv_log_loss or test_accuracy."
        )
    if re.match("(test|cv|train|fit|trials)_|threshold", given):
        return given
    return f"test_{given}"
