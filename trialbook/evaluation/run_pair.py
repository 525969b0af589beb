"""Two runs side by side: what changed, and whether it helped."""

from typing import Any

import numpy as np
import pandas as pd

from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.prediction_tables import related_rows
from trialbook.evaluation.two_models import difference_of_fits, shared_task
from trialbook.tasks.metric import Metric
from trialbook.tasks.stored import load_task
from trialbook.tasks.task import Task
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.folds import FoldScores, difference_on_folds

_FEWEST_SHARED_ROWS = 10
# These show in other rows, or are no option.
_SETTINGS_LEFT_OUT = ("features", "drop", "by", "kind")
_SPLIT_SETTINGS = ("target", "group", "time", "id", "weight", "test_size", "seed", "stratify")


def changes(a: LoggedRun, b: LoggedRun) -> list[dict[str, Any]]:
    before = _facts(a.recipe)
    after = _facts(b.recipe)
    have_columns = "columns" in a.recipe and "columns" in b.recipe
    # Any other fact that only one of them has is one that the other's release did not record.
    optional = ("parameter", "column") if have_columns else ("parameter",)
    names = [
        name
        for name in before | after
        if (name in before and name in after) or name.startswith(optional)
    ]
    found = [
        {"what": name, "a": before.get(name), "b": after.get(name)}
        for name in names
        if before.get(name) != after.get(name)
    ]
    old_digests = _column_digests(a)
    new_digests = _column_digests(b)
    if old_digests and new_digests and _rows_line_up(a, b):
        for name, old in old_digests.items():
            new = new_digests.get(name, old)
            if new != old:
                found.append({"what": f"values of column {name}", "a": old[:8], "b": new[:8]})
    return found


def paired_difference(a: LoggedRun, b: LoggedRun) -> tuple[Difference | None, bool]:
    """Pair the runs on the folds if both have the same ones, else on the test rows that they
    share. Also say whether their test rows are the same."""
    tasks = [_task_of(a), _task_of(b)]
    if len({(task.name, task.quantile, task.question) for task in tasks}) > 1:
        return None, False
    if a.test is None or b.test is None:
        same_split = _split_of(a) == _split_of(b)
        return (_on_fold_scores(a, b, tasks[0].loss) if same_split else None), same_split
    if tasks[0].classes != tasks[1].classes:
        return None, False
    task = shared_task(tasks, [run.recipe["settings"]["metric"] for run in (a, b)])
    key = _key_of_rows(a, b)
    first, second = _shared(a.test, b.test, [key])
    same_test_rows = len(first) == len(a.test) == len(b.test)
    found = _on_folds(a, b, task, key) if _have_same_folds(a, b, key, tasks) else None
    if not found and not task.independent_rows and len(first) >= _FEWEST_SHARED_ROWS:
        found = _on_test_rows(task, first, second, [*_families(a), *_families(b)])
    return found, same_test_rows


def answers_for_same_rows(a: LoggedRun, b: LoggedRun) -> pd.DataFrame:
    """Give A's stored answers for the very rows that B was tested on, under their places there.

    An id will not do, since it may stand for the same customer at another time.
    """
    if a.test is None or b.test is None:
        return pd.DataFrame()
    first, second = _shared(a.test, b.test, [_key_of_rows(a, b, by_id=False)])
    return first.set_axis(second.index).sort_index()


def _facts(recipe: dict[str, Any]) -> dict[str, Any]:
    table = recipe["table"]
    settings = recipe["settings"]
    members = recipe["members"]
    facts = {"table": table["name"], "table's digest": table["digest"], "family": recipe["family"]}
    if "rows" in table:
        facts["rows"] = table["rows"]
    if "columns" in recipe:
        for name, column in recipe["columns"].items():
            use = "" if name in recipe["features"] else ", not used"
            facts[f"column {name}"] = column["kind"] + use
    else:
        facts |= {f"--{name}": settings[name] for name in ("features", "drop")}
    if len(members) == 1:
        facts |= {f"parameter {name}": value for name, value in members[0]["params"].items()}
    else:
        shares = [f"{member['family']} {member['weight']:.2f}" for member in members]
        facts["parameter members"] = ", ".join(shares)
    for name, value in settings.items():
        if name not in _SETTINGS_LEFT_OUT:
            facts[f"--{name.replace('_', '-')}"] = value
    task = recipe["task"]
    facts["--task"] = task["name"]
    facts |= {f"--{name}": recipe["worked_out"][name] for name in ("target", "refit")}
    if task.get("positive") is not None:  # the same, whether it was named or found
        facts["--positive"] = task["classes"][task["positive"]]
    facts["--test-data"] = recipe["test_data"]
    return facts | {f"version of {name}": version for name, version in recipe["versions"].items()}


def _task_of(run: LoggedRun) -> Task:
    return load_task(run.recipe["task"])


def _families(run: LoggedRun) -> list[str]:
    return [member["family"] for member in run.recipe["members"]]


def _split_of(run: LoggedRun) -> list[Any]:
    options = run.recipe["settings"] | run.recipe["worked_out"]
    return [run.recipe["table"]["digest"], *map(options.get, _SPLIT_SETTINGS)]


def _column_digests(run: LoggedRun) -> dict[str, str]:
    return {name: column["digest"] for name, column in run.recipe.get("columns", {}).items()}


def _key_of_rows(a: LoggedRun, b: LoggedRun, by_id: bool = True) -> str:
    """Name the stored column by which a row of one run is found in the other."""
    if a.test is not None and "row" not in a.test:  # the problem made its rows itself
        return "row_hash"
    if by_id and all(run.test is not None and "id" in run.test for run in (a, b)):
        return "id"
    return "row" if _rows_line_up(a, b) else "row_hash"


def _rows_line_up(a: LoggedRun, b: LoggedRun) -> bool:
    """Say whether the two tables have the same rows in the same order, whatever their columns."""

    def shares_a_feature(run: LoggedRun, other: LoggedRun) -> bool:
        features = {_column_digests(run)[name] for name in run.recipe["features"]}
        return not features.isdisjoint(_column_digests(other).values())

    same_labels = a.recipe["labels"] == b.recipe["labels"]
    return same_labels and (shares_a_feature(a, b) or shares_a_feature(b, a))


def _have_same_folds(a: LoggedRun, b: LoggedRun, key: str, tasks: list[Task]) -> bool:
    if a.folds is None or b.folds is None or tasks[0].positive != tasks[1].positive:
        return False
    first, second = _shared(a.folds, b.folds, [key, "fold"])
    return len(first) == len(a.folds) == len(b.folds) and _weighed_alike(first, second)


def _on_folds(a: LoggedRun, b: LoggedRun, task: Task, key: str) -> Difference | None:
    assert a.folds is not None
    assert b.folds is not None
    first, second = _shared(a.folds, b.folds, [key, "fold"])
    places = list(first.groupby("fold").indices.values())
    groups = [related_rows(first.iloc[rows]).groups for rows in places]
    scores = []
    for frame in (first, second):
        folds = [task.read_predictions(frame.iloc[rows]) for rows in places]
        scores.append(FoldScores.of(task.metric, folds, groups))
    return difference_on_folds(task.metric, scores[0], scores[1], a.recipe["folds"]["held_share"])


def _on_fold_scores(a: LoggedRun, b: LoggedRun, metric: Metric) -> Difference | None:
    """Format 1 stored the folds' scores, and no predictions."""
    scores = []
    for run in (a, b):
        stored = (run.recipe.get("folds") or {}).get("scores", {})
        scores.append(FoldScores(np.array(stored.get(metric.name, []), float).tolist()))
    if not scores[0].scores or len(scores[0].scores) != len(scores[1].scores):
        return None
    return difference_on_folds(metric, scores[0], scores[1], a.recipe["folds"]["held_share"])


def _on_test_rows(
    task: Task, first: pd.DataFrame, second: pd.DataFrame, families: list[str]
) -> Difference | None:
    if not _weighed_alike(first, second):  # one measure must serve both
        first = first.drop(columns="weight", errors="ignore")
        second = second.drop(columns="weight", errors="ignore")
    a = task.read_predictions(first)
    b = task.read_predictions(second)
    return difference_of_fits(task, a, b, related_rows(first, second), families, None)


def _shared(a: pd.DataFrame, b: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the rows that both have, with the same label, in one order.

    What each run has worked out of a label, in the columns `observed_…`, is taken from the first.
    """

    def keyed(rows: pd.DataFrame) -> pd.DataFrame:
        numbered = rows[[*keys, "true"]].astype({"true": str}).assign(at=range(len(rows)))
        return numbered.drop_duplicates(keys, keep=False)

    both = keyed(a).merge(keyed(b), on=[*keys, "true"])
    first = a.iloc[both["at_x"]]
    observed = {name: first[name].to_numpy() for name in first.filter(regex="^observed_")}
    return first, b.iloc[both["at_y"]].assign(**observed)


def _weighed_alike(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    def shares(rows: pd.DataFrame) -> np.ndarray:
        weights = rows["weight"].to_numpy() if "weight" in rows else np.ones(len(rows))
        return weights / weights.mean()

    return bool(np.allclose(shares(a), shares(b)))
