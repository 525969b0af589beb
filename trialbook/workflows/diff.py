"""`diff`: what changed from one run to another, and whether it helped."""

from trialbook.evaluation.difference import Difference, changes, paired_difference
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.reporting.results import DiffResult
from trialbook.rounding import shown
from trialbook.tracking.fetching import fetch_run


def diff(first: str, second: str) -> DiffResult:
    a = fetch_run(first)
    b = fetch_run(second)
    found, same_test_rows = paired_difference(a, b)
    difference = found and {
        "metric": found.metric.name,
        "on": found.on,
        "value": found.value,
        "low": found.low,
        "high": found.high,
    }
    return DiffResult(
        changes=changes(a, b),
        same_test_rows=same_test_rows,
        difference=difference,
        verdict=found.verdict if found else "not_comparable",
        conclusion=_conclusion(found, same_test_rows) if found else _why_not(a, b),
        warnings=[],
        _names=(f"{a.name} ({a.run_id[:8]})", f"{b.name} ({b.run_id[:8]})"),
    )


def _conclusion(found: Difference, same_test_rows: bool) -> str:
    verdict = {
        "a_better": "A is better",
        "b_better": "B is better",
        "tied": "These rows cannot tell A from B",
    }[found.verdict]
    where = (
        f"on the same {found.size} folds"
        if found.on == "folds"
        else f"on the {found.size:,} test rows that they share"
    )
    value, low, high = (
        f"{'+' * (each > 0)}{shown(each)}" for each in (found.value, found.low, found.high)
    )
    words = (
        f"{verdict}: {where}, B's {found.metric.title} differs from A's by {value} (95% interval "
        f"{low} to {high}; {'lower' if found.metric.sign > 0 else 'higher'} is better)."
    )
    if not same_test_rows:
        words += (
            " Their test rows differ, so their own test scores cannot be compared; --id keeps a "
            "row on its side of the split."
        )
    return words


def _why_not(a: LoggedRun, b: LoggedRun) -> str:
    if old := [run.run_id[:8] for run in (a, b) if run.test is None]:
        return (
            f"Nothing can be paired: the run {old[0]} is from a release that stored no "
            f"predictions. `trialbook rerun {old[0]}` makes one that has them."
        )
    if any(
        a.recipe["task"].get(name) != b.recipe["task"].get(name) for name in ("name", "classes")
    ):
        return (
            "Nothing can be paired: the runs predict different things. Give both the same "
            "--target and --task."
        )
    return (
        "Nothing can be paired: the runs have neither the same folds nor enough test rows in "
        "common. Run both again with the same --id column and --seed, or with the same --test-data."
    )
