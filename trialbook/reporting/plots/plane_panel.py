"""Drawing on the plane of two features: its axes, rows as points, and a model's regions."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from trialbook.data.split import subsample
from trialbook.data.table import Table
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.plane import Axis, Plane
from trialbook.reporting.plots import ticks
from trialbook.reporting.plots.lettering import class_name, fitted, shorten, thinned
from trialbook.reporting.plots.style import (
    INK,
    SECOND,
    SMALL,
    WIDTH,
    Look,
    class_colour,
    class_marker,
    dots,
)
from trialbook.reporting.plots.tiles import Legend, Panel
from trialbook.reporting.wording.phrases import counted, predicate

_HEIGHT = 2.3
_MARGINS = 0.4  # the label on the left, and the edge on the right
_LEVEL_WIDTH = 0.9
_FINE_STEPS = 160  # along each side of the regions
_RING = dots(INK, size=9, hollow=True)
_CROWD = 40  # points of one class that are drawn before another class has its turn
_NAMED_DEPTH = 9  # steps from its border, that a region needs for its name


def plane_panel(plane: Plane, draw: Callable[[Axes], None], heading: str = "") -> Panel:
    """Frame what `draw` draws with the plane's limits and labels."""
    left = ticks.DATES_BESIDE if plane.y.is_date else ticks.NUMBERS_BESIDE
    bottom = ticks.NUMBERS_BELOW
    row_names = _level_names(plane.y, _HEIGHT)
    if row_names:
        left = ticks.room_beside(row_names)
    across = WIDTH - left - _MARGINS
    column_names = _level_names(plane.x, across)
    if column_names:
        bottom = ticks.room_below(column_names, across)

    def framed(axes: Axes) -> None:
        draw(axes)
        axes.set(xlim=(plane.x.low, plane.x.high), ylim=(plane.y.low, plane.y.high))
        for axis, drawn in ((plane.x, axes.xaxis), (plane.y, axes.yaxis)):
            if axis.is_date:
                ticks.date_ticks(drawn, axis.low, axis.high)
            elif axis.discrete:
                drawn.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        if row_names:
            ticks.name_rows(axes, row_names)
        if column_names:
            ticks.name_columns(axes, column_names, across)

    return Panel(framed, _HEIGHT, heading, plane.x.name, plane.y.name, left, bottom)


def draw_rows(
    axes: Axes, plane: Plane, rows: np.ndarray, labels: np.ndarray, wrong: np.ndarray | None = None
) -> None:
    """Draw rows by their labels, and ring those that are wrong. A label of -1 is grey."""
    x = _spread(plane.x, rows, 0)
    y = _spread(plane.y, rows, 1)
    size = float(np.clip(50 / np.sqrt(max(len(rows), 1)), 2.8, 5))
    present, counts = np.unique(labels, return_counts=True)
    # In a crowd the classes take turns, so that the last one drawn does not hide the others.
    turns = int(np.clip(len(rows) // (_CROWD * max(len(present), 1)), 1, 4))
    for turn, label in product(range(turns), present[np.argsort(-counts)]):
        own = np.flatnonzero(labels == label)[turn::turns]
        look = dots(SECOND, "o", size)
        if label >= 0:
            look = dots(class_colour(label), class_marker(label), size)
        axes.plot(x[own], y[own], **look, alpha=0.85)
    if wrong is not None and wrong.any():
        ring: Look = _RING | {"markersize": 1.8 * size, "markeredgewidth": size / 5}
        axes.plot(x[wrong], y[wrong], **ring)


def draw_amounts(axes: Axes, plane: Plane, rows: np.ndarray, colours: np.ndarray) -> None:
    x = _spread(plane.x, rows, 0)
    y = _spread(plane.y, rows, 1)
    axes.scatter(x, y, 12, colours, edgecolors="white", linewidths=0.3)


def draw_regions(
    axes: Axes,
    plane: Plane,
    probabilities: np.ndarray,
    decide: Callable[[np.ndarray], np.ndarray],
    colours: Sequence[str],
    names: Sequence[str] = (),
) -> None:
    """Tint each point as the class predicted there, more deeply the surer the model is."""
    fine = _refined(probabilities.swapaxes(0, 1), plane.x).swapaxes(0, 1)
    fine = _refined(fine, plane.y)
    down, across, _ = fine.shape
    predicted = decide(fine.reshape(down * across, -1)).reshape(down, across)
    sure = np.take_along_axis(fine, predicted[..., None], axis=2)
    depth = 0.1 + 0.25 * sure**2  # pale enough for the points to stand out
    pixels = 1 - depth * (1 - to_rgba_array(list(colours))[predicted, :3])
    x = np.linspace(plane.x.low, plane.x.high, across + 1)
    y = np.linspace(plane.y.low, plane.y.high, down + 1)
    fill(axes, plane, (255 * pixels).astype(np.uint8))
    _draw_borders(axes, predicted, x, y)
    for label, name in enumerate(names):
        inside = ndimage.distance_transform_cdt(np.pad(predicted == label, 1))[1:-1, 1:-1]
        if inside.max() >= _NAMED_DEPTH:
            row, column = divmod(int(inside.argmax()), across)
            box = {"facecolor": "white", "edgecolor": colours[label], "pad": 1, "alpha": 0.9}
            text = shorten(name, 0.3, SMALL)
            axes.text(x[column], y[row], text, size=SMALL, ha="center", va="center", bbox=box)


def fill(axes: Axes, plane: Plane, pixels: np.ndarray, interpolation: str = "nearest") -> None:
    """Stretch an image over the plane."""
    extent = (plane.x.low, plane.x.high, plane.y.low, plane.y.high)
    axes.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation=interpolation)


def class_legend(table: Table, ringed: str = "") -> Legend:
    keys = {ringed: _RING} if ringed else {}
    for position in range(len(table.classes)):
        keys[class_name(table, position)] = dots(class_colour(position), class_marker(position), 6)
    return Legend(keys)


def family_and_score(evaluated: EvaluatedModel) -> str:
    metric = evaluated.task.plain_metric
    return f"{evaluated.family} {predicate(metric, metric(evaluated.test))}"


def shown_positions(plane: Plane, rows: np.ndarray, most: int) -> np.ndarray:
    """Sample the positions in `rows` of those that have a place on the plane."""
    return subsample(np.flatnonzero(plane.placed(rows)), most)


def describe_rows(plane: Plane, rows: np.ndarray, most: int) -> str:
    """Say which test rows are drawn, and how any were moved or left out."""
    placed = int(plane.placed(rows).sum())
    words = f"Points are {counted(placed, 'test row')}"
    if placed > most:
        words = f"Points are a sample of {most:,} test rows"
    if plane.x.discrete or plane.y.discrete:
        words += ", scattered within their cells"
    if placed < len(rows):
        words += f"; {len(rows) - placed:,} with a missing or rare value cannot be placed"
    if plane.x.exceeds(rows) or plane.y.exceeds(rows):
        words += "; outliers are drawn at the edge"
    return f"{words}."


def describe_others(plane: Plane, table: Table) -> str:
    if len(table.features) == len(plane.features):
        return "The model has no other feature."
    how = "The other features take typical values"
    if plane.is_cells:
        how = "Each cell is the mean over training rows like it"
    return f"{how}, so a row's own prediction can differ from the region under it."


def _level_names(axis: Axis, inches: float) -> list[str]:
    return fitted(thinned(axis.levels, inches), _LEVEL_WIDTH) if axis.levels else []


def _spread(axis: Axis, rows: np.ndarray, seed: int) -> np.ndarray:
    places = axis.places[rows]
    if axis.discrete:
        return places + np.random.default_rng(seed).uniform(-0.36, 0.36, len(rows))
    inset = 0.008 * (axis.high - axis.low)
    return places.clip(axis.low + inset, axis.high - inset)


def _refined(values: np.ndarray, axis: Axis) -> np.ndarray:
    """Make finer steps along the first dimension: interpolated, or for cells repeated."""
    if axis.discrete:
        return values.repeat(max(_FINE_STEPS // len(values), 1), axis=0)
    at = np.interp(axis.steps(_FINE_STEPS), axis.steps(len(values)), np.arange(len(values)))
    before = at.astype(int).clip(max=len(values) - 2)
    beyond = (at - before)[:, None, None]
    return values[before] * (1 - beyond) + values[before + 1] * beyond


def _draw_borders(axes: Axes, predicted: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """Draw a line wherever two neighbouring cells differ, so that none relies on colour alone."""
    row, column = np.nonzero(predicted[:, 1:] != predicted[:, :-1])
    upright = np.c_[x[column + 1], y[row], x[column + 1], y[row + 1]]
    row, column = np.nonzero(predicted[1:] != predicted[:-1])
    level = np.c_[x[column], y[row + 1], x[column + 1], y[row + 1]]
    strokes = np.vstack([upright, level])
    pen_lifts = np.full((len(strokes), 2), np.nan)
    path = np.hstack([strokes, pen_lifts]).reshape(-1, 2)
    axes.plot(*path.T, color=INK, linewidth=0.6, snap=False)
