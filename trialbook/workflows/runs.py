"""`runs`: the user's own runs, the latest or the best first."""

import re
from collections.abc import Mapping

from trialbook.errors import InputError, Notice, choices_for
from trialbook.reporting.results import RunsResult
from trialbook.tracking.listing import list_runs


def runs(
    experiment: str | None, sort: str | None, tags: Mapping[str, str], limit: int
) -> RunsResult:

    if sort is not None:
        if not re.fullmatch(r"[\w .-]+", sort):
            raise InputError(
                f"--sort {sort!r} is no metric. Give one such as cv_log_loss or test_accuracy."
            )
        sort = sort if re.match("(test|cv|train|fit|trials)_|threshold", sort) else f"test_{sort}"
    found = list_runs(experiment, sort, tags, limit + 1)
    known = sorted({name for run in found for name in run["metrics"]})
    if sort and found and sort not in known:
        raise InputError(f"No run has the metric {sort!r}. {choices_for(sort, known)}")
    more = Notice("more_runs", None, f"These are the first {limit:,} runs. --limit shows more.")
    return RunsResult(runs=found[:limit], warnings=[more] * (len(found) > limit), _sort=sort)
