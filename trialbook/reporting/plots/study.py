"""A study's trials: by number, against each parameter, and on the plane of two parameters."""

from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator

from trialbook.inspection.trials import (
    FEWEST_TRIALS,
    Dimension,
    dimensions,
    parameter_importance,
    scored_trials,
    scores_of,
)
from trialbook.reporting.plots import ticks
from trialbook.reporting.plots.bars import bars
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import fitted
from trialbook.reporting.plots.style import INK, MAIN, MUTED, SECOND, SEQUENTIAL, Look, dots
from trialbook.reporting.plots.tiles import ColourScale, Legend, Panel
from trialbook.reporting.wording.phrases import capitalised, counted
from trialbook.tasks.metric import Metric
from trialbook.tuning.records import StudySummary, TrialRecord

_LOOKS: dict[str, Look] = {
    "on training rows": dots(SECOND, "s", 4),
    "pruned (estimate)": dots(MUTED, "x", hollow=True),
    "complete": dots(MAIN, size=4.5),
    "best": dots(INK, size=11, hollow=True),
    "best so far": {"color": SECOND},
    "failed": dots(INK, "^", hollow=True),
}
_MOST_PANELS = 12
_ACROSS = 2.5  # inches, of a panel's axes
_WIDE_SPAN = 5  # the ratio of worst to best loss from which the scale is logarithmic
# Step size and depth trade against each other, so wherever both are searched they are the plane.
_FIRST = ("eta", "learning_rate", "max_depth")


def optimization_history(study: StudySummary) -> Chart:
    trials = scored_trials(study)
    groups = _marked(study, trials)
    failed = [trial.number for trial in study.trials if trial.state == "failed"]
    last = max((trial.number for trial in study.trials), default=0)
    sign = study.metric.sign

    def draw(axes: Axes) -> None:
        complete = groups.get("complete", [])
        if complete:
            so_far = sign * np.minimum.accumulate(sign * scores_of(complete))
            numbers = [trial.number for trial in complete]
            axes.step([*numbers, last], [*so_far, so_far[-1]], where="post", color=SECOND)
        for label, members in groups.items():
            axes.plot([trial.number for trial in members], scores_of(members), **_LOOKS[label])
        if failed:
            top = np.full(len(failed), 0.97)
            axes.plot(failed, top, transform=axes.get_xaxis_transform(), **_LOOKS["failed"])
        if trials:
            _scale_scores(axes, scores_of(trials), study.metric)
        axes.set_xlim(-0.5 - 0.03 * last, 0.5 + 1.03 * last)
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)

    labels = [*groups, "best so far"]
    if failed:
        labels.append("failed")
    panel = Panel(draw, x_label="trial", y_label=study.metric.title)
    caption = f"Each trial's cross-validated score. {_direction(study.metric)}"
    return Chart(f"The trials of {study.family}", caption, [panel], _legend(labels))


def importance_picture(study: StudySummary) -> Chart:
    title = f"Which parameters mattered: {study.family}"
    found = parameter_importance(study)
    if not found:
        names = list(study.distributions) or ["none was searched"]
        caption = f"It takes at least {FEWEST_TRIALS} trials with scores that differ to tell."
        return Chart(
            title, caption, [bars(names, np.zeros(len(names)), ["unknown" for _ in names])]
        )
    caption = (
        f"How much of the order of {counted(len(scored_trials(study)), 'trial')}, from best to "
        "worst, goes with each parameter's value. A pale bar could be chance. Pruned trials count "
        "by their estimates."
    )
    panel = bars(
        [importance.name for importance in found],
        [importance.share for importance in found],
        [f"{importance.share:.0%}" for importance in found],
        colours=[MAIN if importance.clear else SECOND for importance in found],
        limits=(0, 1),
    )
    return Chart(title, caption, [panel])


def parameter_scores(study: StudySummary) -> Chart | None:
    """Draw the score against each parameter, if any trial has one."""
    return _against_parameters(study, study.metric, scored_trials(study))


def parameter_losses(study: StudySummary) -> Chart | None:
    """Draw training beside validation loss, for a study whose own metric is another."""
    if study.metric.name == study.loss.name:
        return None
    trials = [
        replace(trial, score=trial.cv_metrics[f"cv_{study.loss.name}"])
        for trial in study.trials
        if trial.state == "complete" and trial.training_loss is not None
    ]
    return _against_parameters(study, study.loss, trials)


def parameter_landscape(study: StudySummary) -> Chart | None:
    """Colour each trial by its score on the plane of two parameters, if two are numbers."""
    numeric = [dimension for dimension in dimensions(study) if not dimension.choices]
    trials = scored_trials(study)
    if len(numeric) < 2 or not trials:
        return None
    x, y = sorted(numeric, key=_preference)[:2]
    colours = _score_colours(scores_of(trials), study.metric)

    def draw(axes: Axes) -> None:
        _lay_along(axes, "x", x)
        _lay_along(axes, "y", y)
        for label, members in _marked(study, trials).items():
            tints = colours.to_rgba(scores_of(members))
            across = x.places(members)
            up = y.places(members)
            if label == "best":
                axes.plot(across, up, **dots(INK, size=14, hollow=True))
            else:
                marker = "o" if label == "complete" else "X"
                axes.scatter(across, up, 50, tints, marker=marker, edgecolors=INK, linewidths=0.4)

    caption = (
        f"Each trial is coloured by its {study.metric.title}, and yellow is best. A cross is a "
        "pruned trial's estimate, and the best trial is ringed."
    )
    if len(study.distributions) > 2:
        caption += " The other parameters vary from trial to trial too."
    panel = Panel(draw, 2.4, x_label=x.name, y_label=y.name)
    scale = ColourScale(colours, study.metric.title)
    return Chart(f"{x.name} × {y.name}: {study.family}", caption, [panel], scale)


def _against_parameters(
    study: StudySummary, metric: Metric, trials: list[TrialRecord]
) -> Chart | None:
    searched = dimensions(study)[:_MOST_PANELS]
    if not trials or not searched:
        return None
    groups = _marked(study, trials)
    caption = _direction(metric)
    measured = [trial for trial in groups.get("complete", []) if trial.training_loss is not None]
    if measured and metric.name == study.loss.name:
        groups["on training rows"] = [
            replace(trial, score=trial.training_loss) for trial in measured
        ]
        caption += " Training loss far below the cross-validated loss is overfitting."
    if len(searched) > 1:
        caption += " The other parameters vary from point to point too."
    panels = [_parameter_panel(dimension, groups, metric) for dimension in searched]
    title = f"{capitalised(metric.title)} against each parameter: {study.family}"
    return Chart(title, caption, panels, _legend(list(groups)))


def _parameter_panel(
    dimension: Dimension, groups: dict[str, list[TrialRecord]], metric: Metric
) -> Panel:
    choices = fitted(dimension.choices, 0.9)

    def draw(axes: Axes) -> None:
        _lay_along(axes, "x", dimension)
        _scale_scores(axes, np.concatenate(list(map(scores_of, groups.values()))), metric)
        for label, members in groups.items():
            axes.plot(dimension.places(members), scores_of(members), **_LOOKS[label])
        if choices:
            ticks.name_columns(axes, choices, _ACROSS)

    bottom = ticks.room_below(choices, _ACROSS) if choices else ticks.NUMBERS_BELOW
    return Panel(draw, 1.5, x_label=dimension.name, y_label=metric.title, bottom=bottom)


def _marked(study: StudySummary, trials: list[TrialRecord]) -> dict[str, list[TrialRecord]]:
    """Sort trials by their label in the legend. The best is among the complete ones too."""
    best = study.best.number if study.best else None
    groups = {
        "pruned (estimate)": [trial for trial in trials if trial.state == "pruned"],
        "complete": [trial for trial in trials if trial.state == "complete"],
        "best": [trial for trial in trials if trial.number == best],
    }
    return {label: members for label, members in groups.items() if members}


def _legend(labels: list[str]) -> Legend:
    return Legend({label: _LOOKS[label] for label in labels})


def _direction(metric: Metric) -> str:
    return "Lower is better." if metric.sign > 0 else "Higher is better."


def _preference(dimension: Dimension) -> int:
    return _FIRST.index(dimension.name) if dimension.name in _FIRST else len(_FIRST)


def _lay_along(axes: Axes, side: str, dimension: Dimension) -> None:
    """Span the whole range that was open to the search, and a margin."""
    if dimension.choices:
        axes.set(**{f"{side}lim": (-0.5, len(dimension.choices) - 0.5)})
        return
    low = dimension.distribution.low
    _span(axes, side, low, dimension.distribution.high, dimension.log)
    if isinstance(low, int) and not dimension.log:
        axis = axes.xaxis if side == "x" else axes.yaxis
        axis.set_major_locator(MaxNLocator(4, integer=True))


def _scale_scores(axes: Axes, scores: np.ndarray, metric: Metric) -> None:
    _span(axes, "y", scores.min(), scores.max(), _spans_widely(scores, metric))


def _span(axes: Axes, side: str, low: float, high: float, log: bool) -> None:
    if not log:
        margin = 0.08 * (high - low) or 0.01 * max(abs(low), 1)
        axes.set(**{f"{side}lim": (low - margin, high + margin)})
        return
    factor = (high / low) ** 0.08 if high > low else 2
    axes.set(**{f"{side}scale": "log", f"{side}lim": (low / factor, high * factor)})
    ticks.log_ticks(axes.xaxis if side == "x" else axes.yaxis, low / factor, high * factor)


def _spans_widely(scores: np.ndarray, metric: Metric) -> bool:
    """Tell whether poor trials would flatten the good ones on a plain scale."""
    return bool(metric.sign > 0 and 0 < _WIDE_SPAN * scores.min() < scores.max())


def _score_colours(scores: np.ndarray, metric: Metric) -> ScalarMappable:
    """The scale runs from the best score to the worst, so that no two far apart look alike."""
    low = scores.min()
    high = max(scores.max(), low + 1e-6 * (abs(low) or 1))
    norm = LogNorm(low, high) if _spans_widely(scores, metric) else Normalize(low, high)
    shades = colormaps[SEQUENTIAL]
    return ScalarMappable(norm, shades.reversed() if metric.sign > 0 else shades)
