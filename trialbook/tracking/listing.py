"""The user's own runs: those that a command made, without the trials and families beneath them."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

import mlflow
from mlflow.entities import Run

from trialbook.errors import InputError, choices_for
from trialbook.tracking.experiments import all_experiments, pages
from trialbook.tracking.fetching import asking
from trialbook.tracking.location import sqlite_file
from trialbook.tracking.messages import KEY_TAG, KIND_TAG, NOTE_TAG
from trialbook.tracking.store import analyze_if_large, open_client

_LOWER_IS_BETTER = re.compile("_loss|rmse|mae|rmsle|cost|seconds")
_UNUSUAL = re.compile("[^A-Za-z0-9 ]")


def list_runs(
    experiment: str | None, sort: str | None, tags: Mapping[str, str], most: int
) -> list[dict[str, Any]]:
    """The latest first, or with `sort`, the best first."""
    file = sqlite_file(mlflow.get_tracking_uri())
    if file and not file.exists():
        return []
    with asking("The list of runs", "Check MLFLOW_TRACKING_URI.", True):
        client = open_client()
        if file and sort:
            analyze_if_large(file)
        known = {each.name: each.experiment_id for each in all_experiments(client)}
        if experiment is not None and experiment not in known:
            raise InputError(
                f"There is no experiment {experiment!r}. {choices_for(experiment, known)}"
            )
        chosen = [
            each
            for name, each in known.items()
            if experiment in (None, re.sub(r"( \(moved\))+$", "", name), name)
        ]
        # A value's quotes and wildcards match any character here, and are checked below.
        loosely_equal = [
            f"tags.`{key}` LIKE '{_UNUSUAL.sub('_', value)}'" for key, value in tags.items()
        ]
        query = " and ".join([f"tags.`{KIND_TAG}` != 'trial'", *loosely_equal])
        direction = (
            "ASC" if sort and _LOWER_IS_BETTER.search(sort) and "neg_" not in sort else "DESC"
        )
        order = [*([f"metrics.`{sort}` {direction}"] if sort else []), "attributes.start_time DESC"]
        found = pages(
            partial(client.search_runs, chosen, query, max_results=min(most, 1000), order_by=order)
        )
        own = (
            run
            for run in found
            if "/" not in run.data.tags.get(KEY_TAG, "") and tags.items() <= run.data.tags.items()
        )
        return [_described(run) for run in islice(own, most)]


def _described(run: Run) -> dict[str, Any]:
    tags = run.data.tags
    datasets = run.inputs.dataset_inputs if run.inputs else []
    return {
        "run_id": run.info.run_id,
        "name": run.info.run_name,
        "kind": tags[KIND_TAG],
        "family": tags.get("best.family") or run.data.params.get("family"),
        "table": datasets[0].dataset.name if datasets else None,
        "started": datetime.fromtimestamp(run.info.start_time / 1000)
        .astimezone()
        .isoformat(timespec="seconds"),
        "metrics": run.data.metrics,
        "note": tags.get(NOTE_TAG),
    }
