"""The user's own runs: those that a command made, without the trials and families beneath them."""

import re
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run

from trialbook.errors import InputError, choices_for
from trialbook.tracking.experiments import all_experiments, pages
from trialbook.tracking.location import sqlite_file
from trialbook.tracking.messages import BETTER_TAG, KEY_TAG, KIND_TAG, NOTE_TAG, ListRuns
from trialbook.tracking.store import analyze_if_large

# For the figures that are no metric, and for the runs from before metrics had their `BETTER_TAG`.
_LOSSES = re.compile("loss|rmse|mae|rmsle|cost|seconds|error|deviance|set_size|failed")
_UNUSUAL = re.compile("[^A-Za-z0-9 ]")
_LARGEST_PAGE = 1000


def list_runs(client: MlflowClient, query: ListRuns) -> list[dict[str, Any]]:
    experiments = _experiment_ids(client, query.experiment)
    order = ["attributes.start_time DESC"]
    if query.sort:
        file = sqlite_file(client.tracking_uri)
        if file:
            analyze_if_large(file)
        direction = "ASC" if _lower_is_better(client, experiments, query.sort) else "DESC"
        order.insert(0, f"metrics.`{query.sort}` {direction}")
    conditions = [f"tags.`{KIND_TAG}` != 'trial'"]
    for key, value in query.tags.items():
        # A value's quotes and wildcards match any character here, and are checked below.
        conditions.append(f"tags.`{key}` LIKE '{_UNUSUAL.sub('_', value)}'")
    search = partial(
        client.search_runs,
        experiments,
        " and ".join(conditions),
        max_results=min(query.most, _LARGEST_PAGE),
        order_by=order,
    )
    own = (run for run in pages(search) if _is_top_run(run))
    tagged = (run for run in own if query.tags.items() <= run.data.tags.items())
    return [_described(run) for run in islice(tagged, query.most)]


def _experiment_ids(client: MlflowClient, wanted: str | None) -> list[str]:
    """Give all experiments, or the one wanted with its successors in a moved store."""
    known = {experiment.name: experiment.experiment_id for experiment in all_experiments(client)}
    if wanted is None:
        return list(known.values())
    if wanted not in known:
        raise InputError(f"There is no experiment {wanted!r}. {choices_for(wanted, known)}")
    return [known[name] for name in known if wanted in (name, re.sub(r"( \(moved\))+$", "", name))]


def _lower_is_better(client: MlflowClient, experiments: list[str], key: str) -> bool:
    """Ask the latest run that recorded the direction of the key's metric."""
    metric = key.partition("_")[2]
    for name in dict.fromkeys([metric, re.sub("_(low|high)$", "", metric)]):
        tag = f"{BETTER_TAG}.{name}"
        recorded = (
            client.search_runs(experiments, f"tags.`{tag}` != ''", max_results=1) if name else []
        )
        if recorded:
            return recorded[0].data.tags[tag] == "lower"
    return bool(_LOSSES.search(key)) and "neg_" not in key


def _is_top_run(run: Run) -> bool:
    return "/" not in run.data.tags.get(KEY_TAG, "")


def _described(run: Run) -> dict[str, Any]:
    tags = run.data.tags
    datasets = run.inputs.dataset_inputs if run.inputs else []
    started = datetime.fromtimestamp(run.info.start_time / 1000).astimezone()
    return {
        "run_id": run.info.run_id,
        "name": run.info.run_name,
        "kind": tags[KIND_TAG],
        "family": tags.get("best.family") or run.data.params.get("family"),
        "table": datasets[0].dataset.name if datasets else None,
        "started": started.isoformat(timespec="seconds"),
        "metrics": dict(run.data.metrics),
        "note": tags.get(NOTE_TAG),
    }
