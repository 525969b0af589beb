"""Which of a study's parameters mattered."""

from trialbook.inspection.parameter_importance import (
    FEWEST_TRIALS,
    parameter_importance,
    scored_trials,
)
from trialbook.reporting.plots.bars import ranking
from trialbook.reporting.plots.chart import Chart
from trialbook.tuning.records import StudySummary

_ENOUGH_TRIALS = 20


def importance_picture(study: StudySummary) -> Chart:
    title = f"Parameter importance: {study.family}"
    trials = len(scored_trials(study))
    shares = parameter_importance(study)
    if not shares:
        names = list(study.distributions) or ["no parameter was searched"]
        caption = f"It takes at least {FEWEST_TRIALS} trials with scores that differ to tell."
        return ranking(title, caption, names, [0] * len(names), ["unknown"] * len(names))
    caption = (
        f"How sharply the best of {trials:,} trials differ from the others in each parameter "
        "(Optuna's PED-ANOVA). Pruned trials count by their estimates."
    )
    if len(shares) == 1:
        caption = "Only one parameter was searched, so it has all of the importance."
    elif trials < _ENOUGH_TRIALS:
        caption += " With so few trials, take it as a hint."
    figures = [f"{share:.0%}" for share in shares.values()]
    return ranking(title, caption, list(shares), list(shares.values()), figures)
