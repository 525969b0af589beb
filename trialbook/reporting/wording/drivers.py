"""Which columns drive a model's answers, and in which direction."""

import numpy as np
import pandas as pd

from trialbook.inspection.partial_dependence import Dependence
from trialbook.lists import joined
from trialbook.reporting.insights import Insights
from trialbook.reporting.wording import Wording, wording_of
from trialbook.reporting.wording.phrases import quoted

_MOST_COLUMNS = 3
_MOST_PEAKS = 3
_MOST_WORDS = 3  # in each direction
_TURN = 0.25  # of a curve's whole movement, by which a peak or a dip must stand out to be told


def drivers(insights: Insights) -> list[str]:
    """Give a sentence for each leading column, as far as they have been measured."""
    if not insights.knows("importance"):
        return []
    names = insights.importance.clear_columns[:_MOST_COLUMNS]
    if not names:
        return ["No single column clearly matters: it does about as well with any one scrambled."]
    wording = wording_of(insights.evaluated)
    curves = insights.dependence if insights.knows("dependence") else []
    by_column = {curve.column: curve for curve in curves}
    words = insights.words if insights.knows("words") else None
    sentences = [f"It relies most on {', then '.join(names)}."]
    last_output = None
    for name in names:
        if words is not None and name in set(words["column"]):
            sentences.append(_telling_words(name, words[words["column"] == name], insights))
            last_output = None
        elif name in by_column:
            output = _leading_output(insights, by_column[name])
            subject = "it" if output == last_output else wording.outcome(output)
            direction = _direction(by_column[name], output, subject, wording)
            sentences += direction
            if direction:
                last_output = output
    return sentences


def _leading_output(insights: Insights, curve: Dependence) -> int:
    """Pick the one output that matters, or else that which moves most."""
    output = insights.evaluated.task.main_output
    return int(np.ptp(curve.means, axis=0).argmax()) if output is None else output


def _direction(curve: Dependence, output: int, subject: str, wording: Wording) -> list[str]:
    means = curve.means[:, output]
    texts = [wording.output_text(mean) for mean in means]
    highest = int(means.argmax())
    lowest = int(means.argmin())
    if texts[highest] == texts[lowest]:
        return []
    if curve.is_category:
        return [
            f"If only {curve.column} is changed, {subject} is {texts[highest]} for "
            f"{quoted(curve.values[highest])}, against {texts[lowest]} for "
            f"{quoted(curve.values[lowest])}."
        ]
    places = [_value_text(value) for value in curve.values]
    opening = f"If only {curve.column} goes from {places[0]} to {places[-1]}, {subject}"
    peaks = _peaks(means)
    if len(peaks) > 1:
        told = [f"{texts[peak]} at {places[peak]}" for peak in peaks[:_MOST_PEAKS]]
        return [f"{opening} peaks: {joined(told)}, against {texts[lowest]} at {places[lowest]}."]
    peak = means[highest] - max(means[0], means[-1])
    dip = min(means[0], means[-1]) - means[lowest]
    if max(peak, dip) <= _TURN * np.ptp(means):
        verb = "rises" if means[-1] > means[0] else "falls"
        return [f"{opening} {verb} from {texts[0]} to {texts[-1]}."]
    if peak > dip:
        turn = f"rises from {texts[0]} to {texts[highest]} at {places[highest]}, then falls"
    else:
        turn = f"falls from {texts[0]} to {texts[lowest]} at {places[lowest]}, then rises"
    return [f"{opening} {turn} to {texts[-1]}."]


def _peaks(means: np.ndarray) -> list[int]:
    """Find the places, the highest first, from which the curve falls far on both sides."""

    def falls(beyond: np.ndarray, is_higher: np.ndarray, height: float) -> bool:
        before_higher = beyond[~np.logical_or.accumulate(is_higher)]
        return bool((before_higher < height - _TURN * np.ptp(means)).any())

    peaks = []
    for place, height in enumerate(means):
        left = means[:place][::-1]
        right = means[place + 1 :]
        if falls(left, left >= height, height) and falls(right, right > height, height):
            peaks.append(place)
    return sorted(peaks, key=lambda place: -means[place])


def _telling_words(name: str, words: pd.DataFrame, insights: Insights) -> str:
    outputs = insights.evaluated.task.output_names(insights.evaluated.table.target)
    ordered = words.sort_values("effect", ascending=False)
    towards = ordered["towards"].iloc[0]
    ordered = ordered[ordered["towards"] == towards]
    outcome = wording_of(insights.evaluated).outcome(outputs.index(towards))
    raising = ordered["word"][ordered["effect"] > 0].head(_MOST_WORDS)
    lowering = ordered["word"][ordered["effect"] < 0].tail(_MOST_WORDS)[::-1]
    clauses = [
        f"{verb} with {joined([quoted(word) for word in found], 'or')}"
        for verb, found in (("rises", raising), ("falls", lowering))
        if len(found)
    ]
    return f"By the words of {name}, {outcome} {', and '.join(clauses)}."


def _value_text(value: np.generic) -> str:
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "D"))
    number = float(value.item())
    if 1e4 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.4g}"  # a year keeps its four digits, and gets no comma
