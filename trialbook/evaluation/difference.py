"""Two runs side by side: what changed, and whether the scores differ by more than chance."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.paired import fold_interval
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.intervals import student, unit_sums
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.stored import load_task, saved_task

_FEWEST_SHARED_ROWS = 10
_SETTINGS_LEFT_OUT = ("features", "drop", "by", "derived_features", "kind", "format", "split_plan")


class Difference(NamedTuple):
    """`value` is B's score less A's, with its 95% interval."""

    metric: Metric
    on: str  # folds or test_rows
    value: float
    low: float
    high: float
    size: int  # the number of folds or rows

    @property
    def verdict(self) -> str:
        ends = self.metric.sign * np.array([self.low, self.high])
        return "b_better" if (ends < 0).all() else "a_better" if (ends > 0).all() else "tied"


def changes(a: LoggedRun, b: LoggedRun) -> list[dict[str, Any]]:
    first = _facts(a.recipe)
    second = _facts(b.recipe)
    if a.recipe["format"] != b.recipe["format"] or a.recipe["format"] == 1:  # it recorded less
        first, second = (
            {
                k: v
                for k, v in each.items()
                if k.startswith("parameter") or k in first.keys() & second.keys()
            }
            for each in (first, second)
        )
    found = [
        {"what": what, "a": first.get(what), "b": second.get(what)}
        for what in first | second
        if first.get(what) != second.get(what)
    ]
    columns = [each.recipe.get("columns", {}) for each in (a, b)]
    if all(columns) and _rows_line_up(a, b):
        edited = [
            name
            for name in columns[0]
            if name in columns[1] and columns[0][name]["digest"] != columns[1][name]["digest"]
        ]
        found += [
            {
                "what": f"values of column {name}",
                "a": columns[0][name]["digest"][:8],
                "b": columns[1][name]["digest"][:8],
            }
            for name in edited
        ]
    return found


def _facts(recipe: dict[str, Any]) -> dict[str, Any]:
    table = recipe["table"]
    settings = recipe["settings"]
    members = recipe["members"]
    facts = {"table": table["name"], "table's digest": table["digest"], "family": recipe["family"]}
    facts |= {"rows": table["rows"]} if "rows" in table else {}
    for name, column in recipe.get("columns", {}).items():
        facts[f"column {name}"] = column["kind"] + (
            "" if name in recipe["features"] else ", not used"
        )
    if "columns" not in recipe:
        facts |= {f"--{name}": settings[name] for name in ("features", "drop")}
    if len(members) == 1:
        facts |= {f"parameter {name}": value for name, value in members[0]["params"].items()}
    else:
        facts["parameter members"] = ", ".join(
            f"{each['family']} {each['weight']:.2f}" for each in members
        )
    facts |= {
        f"--{name.replace('_', '-')}": value
        for name, value in settings.items()
        if name not in _SETTINGS_LEFT_OUT
    }
    return (
        facts
        | {"--test-data": recipe["test_data"]}
        | {f"version of {name}": each for name, each in recipe["versions"].items()}
    )


def paired_difference(a: LoggedRun, b: LoggedRun) -> tuple[Difference | None, bool]:
    """On the folds if both runs have the same ones, else on the test rows that they share; and
    whether their test rows are the same."""
    tasks = [load_task(each.recipe.get("task", {"name": "classification"})) for each in (a, b)]
    if tasks[0].name != tasks[1].name:
        return None, False
    named = {each.recipe["settings"]["metric"] for each in (a, b)}
    if a.test is None or b.test is None:
        same = _same_split_of_one_table(a, b)
        return _on_folds(a, b, tasks[0].loss) if same and _fold_count(a) == _fold_count(
            b
        ) else None, same
    if tasks[0].classes != tasks[1].classes:
        return None, False
    alike = saved_task(tasks[0]) | {"coverage": None, "spelling": None} == saved_task(tasks[1]) | {
        "coverage": None,
        "spelling": None,
    }
    metric = tasks[0].metrics.get(named.pop()) if len(named) == 1 and alike else None
    metric = metric if metric and metric.influence and metric is not COVERAGE else tasks[0].loss
    keys = (
        ["id"]
        if "id" in a.test and "id" in b.test
        else ["row"]
        if _rows_line_up(a, b)
        else ["row_hash"]
    )
    first, second = _shared(a.test, b.test, keys)
    same = len(first) == len(a.test) == len(b.test)
    if a.folds is not None and b.folds is not None:
        folds = _shared(a.folds, b.folds, [*keys, "fold"])
        if (
            len(folds[0]) == len(a.folds) == len(b.folds)
            and _weighed_alike(*folds)
            and (found := _on_folds(a, b, metric))
        ):
            return found, same
    if len(first) < _FEWEST_SHARED_ROWS:
        return None, same
    if not _weighed_alike(first, second):  # one measure must serve both
        first, second = (each.drop(columns="weight", errors="ignore") for each in (first, second))
    groups = next((each["group"].to_numpy() for each in (first, second) if "group" in each), None)
    return on_rows(
        metric, tasks[0].read_predictions(first), tasks[1].read_predictions(second), groups
    ), same


def on_folds(
    metric: Metric, a: Sequence[float], b: Sequence[float], held_share: float
) -> Difference | None:
    gaps = np.subtract(b, a)
    if len(gaps := gaps[~np.isnan(gaps)]) < 2:
        return None
    gaps[np.abs(gaps) <= 1e-9 * np.nanmax(np.abs(a))] = 0
    return Difference(
        metric, "folds", float(gaps.mean()), *fold_interval(gaps.tolist(), held_share), len(gaps)
    )


def on_rows(
    metric: Metric, a: Predictions, b: Predictions, groups: np.ndarray | None = None
) -> Difference | None:
    """A paired t interval of the rows' influences. One more row as telling as the most telling is
    allowed for, since a few rows often make up the whole difference."""
    assert metric.influence
    if not math.isfinite(value := metric(b) - metric(a)):
        return None
    units = None if groups is None else np.unique_inverse(groups).inverse_indices
    if len(sums := unit_sums(metric.influence(b) - metric.influence(a), units)) < 2:
        return None
    half = student(len(sums)) * math.sqrt(sums @ sums + (sums**2).max()) + 1e-9 * abs(metric(a))
    return Difference(metric, "test_rows", value, value - half, value + half, len(a))


def _on_folds(a: LoggedRun, b: LoggedRun, metric: Metric) -> Difference | None:
    folds = [each.recipe.get("folds") or {"scores": {}} for each in (a, b)]
    if not all(metric.name in each["scores"] for each in folds):
        return None
    first, second = (np.array(each["scores"][metric.name], float).tolist() for each in folds)
    return on_folds(metric, first, second, folds[0]["held_share"])


def _fold_count(run: LoggedRun) -> int:
    return len(next(iter((run.recipe.get("folds") or {"scores": {}})["scores"].values()), ()))


def _same_split_of_one_table(a: LoggedRun, b: LoggedRun) -> bool:
    names = ("target", "group", "time", "id", "weight", "test_size", "seed", "stratify")
    first, second = (
        [each.recipe["table"]["digest"], *map(each.recipe["settings"].get, names)]
        for each in (a, b)
    )
    return first == second


def _rows_line_up(a: LoggedRun, b: LoggedRun) -> bool:
    """Whether the two tables have the same rows in the same order, whatever their columns."""
    first, second = (
        {
            each["digest"]
            for name, each in run.recipe["columns"].items()
            if name in run.recipe["features"]
        }
        for run in (a, b)
    )
    everything = [{each["digest"] for each in run.recipe["columns"].values()} for run in (a, b)]
    return a.recipe["labels"] == b.recipe["labels"] and bool(
        first & everything[1] or second & everything[0]
    )


def _shared(a: pd.DataFrame, b: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that both have, with the same label, in one order."""
    sides = [
        each[[*keys, "true"]]
        .astype({"true": str})
        .assign(at=range(len(each)))
        .drop_duplicates(keys, keep=False)
        for each in (a, b)
    ]
    both = sides[0].merge(sides[1], on=[*keys, "true"])
    return a.iloc[both["at_x"]], b.iloc[both["at_y"]]


def _weighed_alike(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    first, second = (
        each["weight"].to_numpy() if "weight" in each else np.ones(len(each)) for each in (a, b)
    )
    return bool(np.allclose(first * second.sum(), second * first.sum()))
