"""A forecast under one plan, or under two side by side."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from trialbook.io.cells import as_text
from trialbook.rounding import shown
from trialbook.web.shown import given_and_answered

_TITLES = ("first plan", "other plan")


def side_by_side(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Both are of one history, so they have the same steps and series in the same order.

    Any reasons are those of the second.
    """
    steps, one = given_and_answered(first)
    _, other = given_and_answered(second)
    columns = {
        "prediction_plan_1": one["prediction"],
        "prediction_plan_2": other["prediction"],
        "difference": other["prediction"] - one["prediction"],
    }
    for number, answers in enumerate([one, other], 1):
        bands = answers.filter(like="prediction_")
        columns |= dict(bands.add_suffix(f"_plan_{number}").items())
    reasons = other.filter(regex="^(reason|effect)_")
    table = pd.concat([steps, pd.DataFrame(columns), reasons], axis=1)
    table.attrs = first.attrs
    return table


def totals_in_words(forecasts: Sequence[pd.DataFrame]) -> list[str]:
    totals = [given_and_answered(table)[1]["prediction"].sum() for table in forecasts]
    if len(totals) == 1:
        return [f"They add up to {shown(totals[0])}."]
    first, other = totals
    how = "more" if other >= first else "less"
    return [
        f"They add up to {shown(first)} under the first plan, and to {shown(other)} under the "
        f"other, which is {shown(abs(other - first))} {how}.",
        "The difference follows what went together in the past, which need not be a cause.",
    ]


def chart_of(forecasts: Sequence[pd.DataFrame], schema: dict[str, Any]) -> dict[str, Any]:
    """Give each plan's sum over all series, step by step."""
    series = [column["name"] for column in schema["columns"] if column["role"] == "series"]
    lines = []
    for table, title in zip(forecasts, _TITLES, strict=False):
        steps, answers = given_and_answered(table)
        times = [cells for name, cells in steps.items() if name not in series]
        sums = answers["prediction"].groupby(times, sort=False).sum()
        lines.append(
            {"title": title if len(forecasts) > 1 else "forecast", "values": sums.tolist()}
        )
    labels = sums.index.to_frame().map(as_text).agg(" ".join, axis=1)
    return {"title": f"{schema['target']} in all", "steps": labels.tolist(), "lines": lines}
