"""A study's scores against each parameter, with training beside validation."""

from collections.abc import Callable

import numpy as np

from trialbook.inspection.parameter_importance import scored_trials
from trialbook.reporting.plots.chart import Chart, fitted, room_below
from trialbook.reporting.plots.style import SECOND, dots, key
from trialbook.reporting.plots.trials import LOOKS, dimensions, marked, scale_scores, trial_keys
from trialbook.tasks.metric import Metric
from trialbook.tuning.records import StudySummary, TrialRecord

_MOST_PANELS = 12
_COLUMNS = 3
_TRAINING = dots(SECOND, "s", 4.5)


def parameter_scores(study: StudySummary) -> Chart | None:
    """None where no trial has a score, or nothing was searched."""
    return _against_parameters(study, study.metric, scored_trials(study), lambda t: t.score)


def parameter_losses(study: StudySummary) -> Chart | None:
    """Training is scored by the loss, so a study of another metric needs this second picture."""
    measured = [t for t in study.trials if t.training_loss is not None and t.state == "complete"]
    if study.metric is study.loss:
        return None
    return _against_parameters(
        study, study.loss, measured, lambda trial: trial.cv_metrics[f"cv_{study.loss.name}"]
    )


def _against_parameters(
    study: StudySummary,
    metric: Metric,
    trials: list[TrialRecord],
    score: Callable[[TrialRecord], float | None],
) -> Chart | None:
    searched = dimensions(study)[:_MOST_PANELS]
    if not trials or not searched:
        return None
    groups = marked(study, trials)
    is_loss = metric.name == study.loss.name
    trained = [t for t in groups.get("complete", []) if is_loss and t.training_loss is not None]
    series = [(trained, np.array([t.training_loss for t in trained], float), _TRAINING)]
    series += [(ts, np.array([*map(score, ts)], float), LOOKS[name]) for name, ts in groups.items()]
    caption = f"{'Lower' if metric.sign > 0 else 'Higher'} is better."
    if trained:
        caption += " Training loss far below the cross-validated loss is overfitting."
    if len(searched) > 1:
        caption += " The other parameters vary from point to point too."
    panel = (4.8, 2.8) if len(searched) == 1 else (2.1, 1.9)
    choices = [fitted(each.choices, 1.0, 8) for each in searched]
    bottom = max(room_below(names, panel[0], 8) if names else 0.25 for names in choices) + 0.2
    chart = Chart(
        f"{metric.title[0].upper()}{metric.title[1:]} against each parameter: {study.family}",
        caption,
        panel,
        panels=len(searched),
        columns=_COLUMNS,
        bottom=bottom,
        gap=(0.25, bottom + 0.2),
        keys=trial_keys(groups) + [key("on training rows", **_TRAINING)] * bool(trained),
    )
    for number, (axes, each) in enumerate(zip(chart.axes, searched, strict=True)):
        each.lay_along(axes, "x")
        scale_scores(axes, np.concatenate([s for _, s, _ in series]).tolist(), metric.sign > 0)
        for members, scores, look in series:
            places = np.array([each.place(trial) for trial in members], float)
            axes.plot(places, scores, **look)
            if len(searched) == 1 and not each.choices and look["marker"] != "x":
                order = np.argsort(places)
                axes.plot(places[order], scores[order], color=look["color"], linewidth=0.8)
        if each.choices:
            chart.name_columns(axes, choices[number], 8)
        first = number % _COLUMNS == 0
        axes.yaxis.set_visible(first)
        chart.label(axes, each.name, metric.title * first)
    return chart
