"""What a study's trials show, in sentences."""

import numpy as np

from trialbook.inspection.trials import dimensions, late_gain
from trialbook.lists import joined
from trialbook.reporting.wording.phrases import counted
from trialbook.rounding import shown
from trialbook.tuning.records import StudySummary

_ENOUGH_TRIALS = 10  # to say whether a search has settled, or where it kept to
_WORTHWHILE_GAIN = 0.02
_NARROW = 0.5  # of a range. Ten free draws span less than this one time in a hundred.


def best_trial(study: StudySummary) -> str:
    counts = ", ".join(f"{count:,} {state}" for state, count in study.counts.items() if count)
    opening = f"Of {counted(len(study.trials), 'trial')} of {study.family}"
    if not study.best:
        return f"{opening}, none finished in time."
    return (
        f"{opening} ({counts}), trial {study.best.number} has the best cross-validated "
        f"{study.metric.title}, {shown(study.best.score or 0, 3)}."
    )


def prospects(study: StudySummary) -> str:
    """Say whether more trials would help."""
    if len(study.trials) < _ENOUGH_TRIALS:
        return "So few trials cannot show whether more would help."
    later = f"the last {len(study.trials) - len(study.trials) // 2:,} trials"
    gain = late_gain(study)
    if gain < _WORTHWHILE_GAIN:
        return f"More trials are unlikely to help: {later} gained less than {_WORTHWHILE_GAIN:.0%}."
    how_much = f"still gained {gain:.0%}" if np.isfinite(gain) else "were the first to finish"
    return f"More trials may help: {later} {how_much}, though some of that is the folds' luck."


def narrow_spans(study: StudySummary) -> list[str]:
    """Tell of the parameters whose trials kept to a small part of their range."""
    spans = []
    for dimension in dimensions(study):
        places = dimension.places(study.trials)
        places = places[~np.isnan(places)]
        if dimension.choices or len(places) < _ENOUGH_TRIALS:
            continue
        whole = dimension.distribution
        if dimension.share_of_range(places.min(), places.max()) < _NARROW:
            spans.append(
                f"{dimension.name} between {places.min():.3g} and {places.max():.3g} (of "
                f"{whole.low:.3g} to {whole.high:.3g})"
            )
    if not spans:
        return []
    return [f"The search kept {joined(spans)}, so its trials say nothing of the other values."]
