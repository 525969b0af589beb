"""Which of several models are worse than the best one."""

from collections.abc import Mapping

from trialbook.verdicts.difference import Difference
from trialbook.verdicts.estimate import LEVEL


def verdicts_against_best(gaps: Mapping[str, Difference | None]) -> dict[str, str]:
    """Give `worse`, `tied` or `unclear` for each model. The best one is A in each difference.

    Holm's step-down rule shares `LEVEL` among the tests.
    """
    verdicts = {name: "tied" if gap and gap.is_close else "unclear" for name, gap in gaps.items()}
    p_values = {name: _p_value(gap) for name, gap in gaps.items()}
    for place, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        if p_values[name] * (len(gaps) - place) > LEVEL:
            break
        verdicts[name] = "worse"
    return verdicts


def _p_value(difference: Difference | None) -> float:
    """A few huge errors can hide any gap in RMSE. So a model that trails by more than a tie's
    margin may also be shown to be worse by a steadier metric. The two tests share the level."""
    if not (difference and difference.a_is_better(level=1)):
        return 1.0
    steadier = difference.steadier
    if steadier and steadier.a_is_better(level=1) and difference.gap.value > difference.margin:
        return 2 * min(difference.gap.p_value, steadier.gap.p_value)
    return difference.gap.p_value
