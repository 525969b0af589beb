"""A study's trials on the plane of two parameters."""

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from scipy.spatial import KDTree

from trialbook.inspection.parameter_importance import scored_trials
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.style import INK, SEQUENTIAL
from trialbook.reporting.plots.trials import LOOKS, dimensions, marked, trial_keys
from trialbook.tuning.records import StudySummary

# Step size and depth trade against each other, so wherever both are searched they are the plane.
_FIRST = ("eta", "learning_rate", "max_depth")
_STEPS = 200
_REACH = 0.12  # of the panel, around a trial


def parameter_landscape(study: StudySummary) -> Chart | None:
    """None unless two numbers were searched."""
    numeric = [each for each in dimensions(study) if not each.choices]
    if len(numeric) < 2:
        return None
    x, y = sorted(numeric, key=lambda each: (*_FIRST, each.name).index(each.name))[:2]
    trials = [t for t in scored_trials(study) if not np.isnan(x.place(t) + y.place(t))]
    if not trials:
        return None
    groups = marked(study, trials)
    scores = np.array([trial.score for trial in trials], float)
    caption = (
        f"The tint is the {study.metric.title} of the nearest trial; where none came near, it is "
        "blank."
    )
    if len(study.distributions) > 2:
        caption += " The other parameters vary from trial to trial too."
    keys = trial_keys(groups)
    title = f"{x.name} × {y.name}: {study.family}"
    chart = Chart(title, f"{caption} Yellow is best.", (4.4, 3.2), keys=keys)
    (axes,) = chart.axes
    x.lay_along(axes, "x")
    y.lay_along(axes, "y")
    # The worst tenth share one colour, so that the good trials can be told apart.
    low, high = np.percentile(scores, [0, 90] if study.metric.sign > 0 else [10, 100])
    shades = colormaps[SEQUENTIAL].reversed() if study.metric.sign > 0 else colormaps[SEQUENTIAL]
    paler = LinearSegmentedColormap.from_list("paler", 0.35 + 0.65 * shades(np.linspace(0, 1, 16)))
    colours = ScalarMappable(Normalize(low, max(high, low + 1e-6 * (abs(low) or 1))), paler)
    to_panel = axes.transData - axes.transAxes
    places = to_panel.transform([(x.place(trial), y.place(trial)) for trial in trials])
    steps = (np.arange(_STEPS) + 0.5) / _STEPS
    grid = np.dstack(np.meshgrid(steps, steps))
    distance, nearest = KDTree(places).query(grid)
    pixels = colours.to_rgba(scores, bytes=True)[nearest]
    untried = (grid < places.min(axis=0) - 0.03) | (grid > places.max(axis=0) + 0.03)
    pixels[(distance > _REACH) | untried.any(axis=2)] = 255
    axes.set_autoscale_on(False)
    axes.imshow(
        pixels,
        origin="lower",
        extent=(0, 1, 0, 1),
        transform=axes.transAxes,
        aspect="auto",
        interpolation="nearest",
    )
    for look, members in groups.items():
        across, up = ([each.place(trial) for trial in members] for each in (x, y))
        axes.plot(across, up, **LOOKS[look])[0].set_color(INK)
    chart.label(axes, x.name, y.name)
    chart.scale(colours, study.metric.title, below=1.0)
    return chart
