"""`diff`: what changed from one run or model to another, and whether it helped."""

import os
from typing import Any

from trialbook.errors import InputError
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.model_pair import pair_models
from trialbook.evaluation.promotion import in_words
from trialbook.evaluation.run_pair import changes, paired_difference
from trialbook.evaluation.two_models import different_quantiles
from trialbook.reporting.results import DiffResult
from trialbook.reporting.wording.phrases import capitalised, more_rows
from trialbook.rounding import shown
from trialbook.settings import Settings
from trialbook.tracking.fetching import FetchedModel, fetch_model, fetch_run
from trialbook.tracking.messages import MODEL_TAG
from trialbook.verdicts.difference import Difference

_VERDICTS = {
    "a_better": "A is better",
    "b_better": "B is better",
    "tied": "A and B are tied, within a tenth of the loss",
    "unclear": "These rows cannot tell A from B",
}


def diff_runs(first: str, second: str) -> DiffResult:
    a = _run(first)
    b = _run(second)
    difference, same_test_rows = paired_difference(a, b)
    if not difference:
        conclusion = _why_not(a, b)
    elif difference.on == "folds":
        conclusion = _conclusion(difference, f"on the same {difference.size} folds")
    else:
        conclusion = _conclusion(
            difference, f"on the {difference.size:,} test rows that they share"
        )
    if difference and not same_test_rows:
        conclusion += (
            " Their test rows differ, so their own test scores cannot be compared; --id keeps a "
            "row on its side of the split."
        )
    return DiffResult(
        **difference_fields(difference),
        changes=changes(a, b),
        same_test_rows=same_test_rows,
        conclusion=conclusion,
        warnings=[],
        _names=(f"{a.name} ({a.run_id[:8]})", f"{b.name} ({b.run_id[:8]})"),
    )


def diff_models(first: str, second: str, settings: Settings) -> DiffResult:
    a = _model(first)
    b = _model(second)
    pair = pair_models([a, b], settings.on, settings)
    difference = pair.difference()
    metric = pair.dataset.task.metric
    if difference:
        conclusion = _conclusion(
            difference, f"on {difference.size:,} rows that neither was fitted on"
        )
        conclusion += f" A has {shown(metric(pair.a))}, and B has {shown(metric(pair.b))}."
    else:
        conclusion = f"These rows are too few or too alike to measure {metric.title}. Give more."
    if pair.left_out:
        conclusion += f" {pair.left_out:,} rows that one of them was fitted on are left out."
    if pair.within_gap:
        conclusion += f" {pair.within_gap:,} rows within the gap after training are left out."
    return DiffResult(
        **difference_fields(difference),
        changes=changes_of_models(a, b),
        same_test_rows=True,
        conclusion=conclusion,
        warnings=pair.warnings,
        _names=(a.uri, b.uri),
    )


def difference_fields(difference: Difference | None) -> dict[str, Any]:
    if not difference:
        return {"difference": None, "verdict": "not_comparable"}
    return {"difference": difference.to_dict(), "verdict": difference.verdict}


def changes_of_models(a: KnownModel, b: KnownModel) -> list[dict[str, Any]]:
    """Without their runs, only their families are known."""
    if a.run and b.run:
        return changes(a.run, b.run)
    return [] if a.family == b.family else [{"what": "family", "a": a.family, "b": b.family}]


def _is_model(given: str) -> bool:
    return ":/" in given or os.path.isfile(os.path.join(given, "MLmodel"))


def _model(given: str) -> FetchedModel:
    return fetch_model(given if _is_model(given) else fetch_run(given).tags[MODEL_TAG])


def _run(given: str) -> LoggedRun:
    run = fetch_model(given).run if _is_model(given) else fetch_run(given)
    if not run:
        raise InputError("A model's run is not in this store. Give rows to pair it on, with --on.")
    return run


def _conclusion(difference: Difference, where: str) -> str:
    conclusion = (
        f"{_VERDICTS[difference.verdict]}: {where}, B's {difference.metric.title} differs from "
        f"A's by {in_words(difference)}."
    )
    if difference.verdict != "unclear":
        return conclusion
    return f"{conclusion} {capitalised(more_rows(difference.growth_needed))} would settle it."


def _why_not(a: LoggedRun, b: LoggedRun) -> str:
    for run in (a, b):
        if run.test is None and run.folds is not None:
            return (
                f"Nothing can be paired: the run {run.run_id[:8]} kept no test rows. Give new rows "
                "with --on."
            )
        if run.test is None:
            return (
                f"Nothing can be paired: the run {run.run_id[:8]} is from a release that stored no "
                f"predictions. `trialbook rerun {run.run_id[:8]}` makes one that has them."
            )
    first = a.recipe["task"]
    second = b.recipe["task"]
    if any(first.get(key) != second.get(key) for key in ("name", "classes")):
        return (
            "Nothing can be paired: the runs predict different things. Give both the same "
            "--target and --task."
        )
    if first.get("quantile") != second.get("quantile"):
        difference = different_quantiles(first.get("quantile"), second.get("quantile"))
        return f"{difference} Give new rows with --on, and one --metric for both."
    return (
        "Nothing can be paired: the runs have neither the same folds nor enough test rows in "
        "common. Run both again with the same --id column and --seed, or give new rows with --on."
    )
