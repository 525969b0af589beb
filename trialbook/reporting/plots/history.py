"""A study's scores, trial by trial."""

import numpy as np

from trialbook.inspection.parameter_importance import scored_trials
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import INK, SECOND, dots, key
from trialbook.reporting.plots.trials import LOOKS, marked, scale_scores, trial_keys
from trialbook.tuning.records import StudySummary

_FAILED = dots(INK, "^", hollow=True)


def optimization_history(study: StudySummary) -> Chart:
    trials = scored_trials(study)
    sign = study.metric.sign
    groups = marked(study, trials)
    failed = [trial.number for trial in study.trials if trial.state == "failed"]
    keys = [*trial_keys(groups), key("best so far", color=SECOND)]
    chart = Chart(
        f"Optimization history: {study.family}",
        f"Trials: {', '.join(f'{count:,} {state}' for state, count in study.counts.items())}. "
        f"{'Lower' if sign > 0 else 'Higher'} is better.",
        keys=keys + [key("failed", **_FAILED)] * bool(failed),
    )
    (axes,) = chart.axes
    last = max((trial.number for trial in study.trials), default=0)
    if complete := groups.get("complete"):
        so_far = sign * np.minimum.accumulate(sign * np.array([t.score for t in complete], float))
        numbers = [*(trial.number for trial in complete), last]
        axes.step(numbers, [*so_far, so_far[-1]], where="post", color=SECOND)
    for look, members in groups.items():
        scores = np.array([trial.score for trial in members], float)
        axes.plot([trial.number for trial in members], scores, **LOOKS[look])
    if failed:
        axes.plot(failed, [0.97] * len(failed), transform=axes.get_xaxis_transform(), **_FAILED)
    if trials:
        scale_scores(axes, [t.score for t in trials if t.score is not None], sign > 0)
    axes.set_xlim(-0.5 - 0.02 * last, 0.5 + 1.02 * last)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    chart.label(axes, "trial", f"cross-validated {study.metric.title}")
    return chart
