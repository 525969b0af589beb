"""Small pieces of English that many sentences share."""

import math
from collections.abc import Mapping

from trialbook.rounding import shown
from trialbook.tasks.metric import Metric

Rows = list[list[str]]  # a small table, with its heading first

_SHARES = (
    "accuracy",
    "balanced_accuracy",
    "concordance",
    "coverage",
    "error_share",
    "share_below",
)  # metrics that read best as percentages
_LONGEST_LABEL = 60  # characters
_MOST_GROWTH = 20  # times the rows; a larger figure would be a guess
# How a score reads after "it". Any other metric is named by its title.
_PREDICATES = {
    "accuracy": "gets {} right",
    "concordance": "tells which of two rows ends first {} of the time",
    "cost": "costs {} a row in mistakes",
    "error_share": "is off by {} of the true values",
    "mae": "is off by {} on average",
    "pinball": "has a weighted error of {}",
}

_MEASURES = {
    "accuracy": "Rows that are right",
    "concordance": "Pairs in the right order",
    "cost": "Cost per row",
    "error_share": "Error as a share of the true values",
    "mae": "Average error",
    "pinball": "Weighted error",
    "policy_gain": "Gain from targeting, for each row",
}

_JUDGES = {
    "accuracy": "by the rows that it gets right",
    "brier": "by the chances that it gives",
    "log_loss": "by the chances that it gives",
    "mase": "against the usual size of each series' changes",
    "rmse": "with large errors counting most",
    "rmsse": "against each series' usual changes, with large errors counting most",
}


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 trial" or "2,000 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quoted(label: str) -> str:
    """Put a class or a category's value in quotation marks, cut short if it is long."""
    if len(label) > _LONGEST_LABEL:
        return f"“{label[:_LONGEST_LABEL]}…”"
    return f"“{label}”"


def capitalised(text: str) -> str:
    """Raise the first letter alone, so that an abbreviation keeps its capitals."""
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    """Write a share in whole percent, with decimals where that would read as none or all."""
    distance = min(share, 1 - share)
    if 0 < distance < 0.0001:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    if 0 < distance < 0.001:
        return f"{share:.2%}"
    if 0 < distance < 0.02:
        return f"{share:.1%}"
    return f"{share:.0%}"


def score_text(metric: Metric, value: float) -> str:
    """Write a score as a newcomer would read it."""
    return percent(value) if metric.name in _SHARES else shown(value, 3)


def predicate(metric: Metric, value: float) -> str:
    """Say what a score means, in words that follow "it"."""
    text = score_text(metric, value)
    if metric.name in _PREDICATES:
        return _PREDICATES[metric.name].format(text)
    return f"scores {text} on {metric.title}"


def is_everyday(metric: Metric) -> bool:
    """Tell whether a score's predicate needs no explaining."""
    return metric.name in _PREDICATES


def name_of(metric: Metric) -> str:
    """Name what a score measures, in everyday words where there are any."""
    return _MEASURES.get(metric.name, capitalised(metric.title))


def measure(metric: Metric) -> str:
    """Name what a score measures, and which way is better."""
    return f"{name_of(metric)} ({'less' if metric.sign > 0 else 'more'} is better)"


def more_rows(growth: float) -> str:
    """Say how many times the rows are needed, which is only a rough guide."""
    if growth > _MOST_GROWTH:
        return "only far more rows"
    if growth <= 2:
        return "about twice the rows"
    return f"about {math.ceil(growth)} times the rows"


def judged(verdict: str, judged_by: Metric, told_in: Metric) -> str:
    """Make a sentence of a verdict, with the score that it rests on unless that was just told."""
    if judged_by.name == told_in.name:
        return f"{capitalised(verdict)}."
    return f"Judged {_JUDGES.get(judged_by.name, f'by {judged_by.title}')}, {verdict}."


def interval_text(metrics: Mapping[str, float], key: str) -> str:
    """Write a score's 95% interval. An end that was not logged is infinite."""
    low = metrics.get(f"{key}_low", -math.inf)
    high = metrics.get(f"{key}_high", math.inf)
    return f"{shown(low, 3)} to {shown(high, 3)}"
