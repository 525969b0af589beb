"""Small pieces of English that many sentences share."""

from collections.abc import Sequence

from trialbook.rounding import shown
from trialbook.tasks.metric import Metric

Rows = list[list[str]]  # a small table, with its heading first

_SHARES = ("accuracy", "balanced_accuracy", "coverage")  # metrics that read best as percentages
_LONGEST_LABEL = 60  # characters
# How a score reads after "it". Any other metric is named by its title.
_PREDICATES = {
    "accuracy": "gets {} right",
    "cost": "costs {} a row in mistakes",
    "mae": "is off by {} on average",
}


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 trial" or "2,000 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(names: Sequence[str], word: str = "and") -> str:
    """Write names as a list in a sentence, such as "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {word} {names[-1]}"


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
