"""Drawing on the plane of two features: its axes, rows as points, and a model's regions."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from trialbook.data.table import Table
from trialbook.inspection.plane import Axis, Plane
from trialbook.inspection.sampling import sample
from trialbook.reporting.plots.chart import Chart, fitted, room_below, room_beside, thinned
from trialbook.reporting.plots.lettering import class_name, counted, shorten
from trialbook.reporting.plots.style import FONT_SIZE, INK, class_colour, class_marker, dots, key

_LEVEL_WIDTH = 1.4
_LEVEL_SIZE = FONT_SIZE - 1
_MOST_FINE_STEPS = 300
_RING = dots(INK, size=9, hollow=True)


def margins(plane: Plane, across: float) -> tuple[float, float]:
    """The room that the axes' labels need, on the left and below."""
    y, x = (fitted(axis.levels, _LEVEL_WIDTH, _LEVEL_SIZE) for axis in (plane.y, plane.x))
    digits = len(f"{max(abs(plane.y.low), abs(plane.y.high)):.0f}")
    left = room_beside(y, _LEVEL_SIZE) if y else 0.2 + 0.07 * min(max(digits, 4), 7)
    return left + 0.2, (room_below(x, across, _LEVEL_SIZE) if x else 0.25) + 0.2


def frame(chart: Chart, axes: Axes, plane: Plane, x: bool = True, y: bool = True) -> None:
    """Set the limits, and label the axes that are asked for."""
    axes.set(xlim=(plane.x.low, plane.x.high), ylim=(plane.y.low, plane.y.high))
    for shown, axis, drawn, name, inches in (
        (x, plane.x, axes.xaxis, chart.name_columns, chart.panel[0]),
        (y, plane.y, axes.yaxis, chart.name_rows, chart.panel[1]),
    ):
        if not shown:
            drawn.set_visible(False)
        elif axis.levels:
            names = thinned(axis.levels, int(inches / 0.12))
            name(axes, fitted(names, _LEVEL_WIDTH, _LEVEL_SIZE), _LEVEL_SIZE)
        elif axis.is_date:
            drawn.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
            drawn.set_major_formatter(ConciseDateFormatter(locator))
        elif axis.discrete:
            drawn.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    chart.label(axes, plane.x.name * x, plane.y.name * y, margins(plane, chart.panel[0]))


def grid_chart(
    title: str,
    caption: str,
    plane: Plane,
    panel: tuple[float, float],
    panels: int,
    columns: int,
    keys: Sequence[Line2D],
    right: float = 0.1,
) -> Chart:
    """Headed panels, with room for the labels that `frame_grid` adds once they are drawn."""
    left, bottom = margins(plane, panel[0])
    return Chart(
        title,
        caption,
        panel,
        panels=panels,
        columns=columns,
        left=left,
        bottom=bottom,
        gap=(0.15, 0.35),
        headed=True,
        keys=keys,
        right=right,
    )


def frame_grid(chart: Chart, plane: Plane, columns: int) -> None:
    """The same plane in every panel, labelled along the chart's left and lower edges."""
    for number, axes in enumerate(chart.axes):
        last_row = number // columns == (len(chart.axes) - 1) // columns
        frame(chart, axes, plane, x=last_row, y=number % columns == 0)


def draw_rows(
    axes: Axes,
    plane: Plane,
    rows: np.ndarray,
    labels: np.ndarray,
    wrong: np.ndarray | None = None,
    rest: str | None = None,
) -> None:
    """`labels` and `wrong` go with `rows`. A label of -1 is drawn in the colour `rest`."""
    x = _spread(plane.x, rows, 0)
    y = _spread(plane.y, rows, 1)
    room = axes.bbox.width / 450
    size = float(np.clip(80 * room / np.sqrt(max(len(rows), 1)), 3.2, 5.5))
    present, counts = np.unique(labels, return_counts=True)
    # In a crowd the classes take turns, so that the last one drawn does not hide the others.
    turns = int(np.clip(len(rows) // (40 * max(len(present), 1)), 1, 6))
    for turn, label in product(range(turns), present[np.argsort(-counts)]):
        own = np.flatnonzero(labels == label)[turn::turns]
        look = (rest, "o") if rest and label < 0 else (class_colour(label), class_marker(label))
        axes.plot(x[own], y[own], **dots(*look, size), alpha=0.85)
    if wrong is not None and wrong.any():
        (rings,) = axes.plot(x[wrong], y[wrong], **_RING)
        rings.set(markersize=1.8 * size, markeredgewidth=1.1 if len(rows) <= 100 else 0.6)


def draw_amounts(axes: Axes, plane: Plane, rows: np.ndarray, colours: np.ndarray) -> None:
    x = _spread(plane.x, rows, 0)
    y = _spread(plane.y, rows, 1)
    few = len(rows) < 500
    axes.scatter(x, y, 16 if few else 9, colours, edgecolors="white", linewidths=0.4 * few)


def draw_regions(
    axes: Axes,
    plane: Plane,
    probabilities: np.ndarray,
    decide: Callable[[np.ndarray], np.ndarray],
    colours: Sequence[str],
    names: Sequence[str] = (),
) -> None:
    """Tint each point as the class predicted there, more deeply the surer the model is."""
    steps = min(int(axes.bbox.width * 0.7), _MOST_FINE_STEPS)
    fine = _refined(
        _refined(probabilities.swapaxes(0, 1), plane.x, steps).swapaxes(0, 1), plane.y, steps
    )
    down, across, _ = fine.shape
    predicted = decide(fine.reshape(down * across, -1)).reshape(down, across)
    sure = np.take_along_axis(fine, predicted[..., None], axis=2)
    pixels = 1 - (0.1 + 0.25 * sure**2) * (1 - to_rgba_array(list(colours))[predicted, :3])
    extent = (plane.x.low, plane.x.high, plane.y.low, plane.y.high)
    pixels = (255 * pixels).astype(np.uint8)
    axes.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    x = np.linspace(*extent[:2], across + 1)
    y = np.linspace(*extent[2:], down + 1)
    _draw_borders(axes, predicted, x, y)
    for label in np.unique(predicted) if names else []:
        depth = ndimage.distance_transform_cdt(np.pad(predicted == label, 1))[1:-1, 1:-1]
        if depth.max() >= 4:
            row, column = divmod(int(depth.argmax()), depth.shape[1])
            box = {"facecolor": "white", "edgecolor": colours[label], "pad": 1.5, "alpha": 0.9}
            name = shorten(names[label], 0.8)
            axes.text(x[column], y[row], name, ha="center", va="center", bbox=box, clip_on=True)


def class_keys(table: Table, ringed: str = "") -> list[Line2D]:
    keys: list[Line2D] = [key(ringed, **_RING)] if ringed else []
    return keys + [
        key(class_name(table, k), **dots(class_colour(k), class_marker(k), 6))
        for k in range(len(table.classes))
    ]


def shown_positions(plane: Plane, rows: np.ndarray, most: int) -> np.ndarray:
    """Positions in `rows`: a sample of those that have a place on the plane."""
    return sample(np.flatnonzero(plane.placed(rows)), most)


def describe_rows(plane: Plane, rows: np.ndarray, shown: int, noun: str) -> str:
    """Say which rows are drawn, and how any were moved or left out."""
    placed = int(plane.placed(rows).sum())
    words = f"Points are {'a sample of' if shown < placed else 'the'} {counted(shown, noun)}"
    if plane.x.discrete or plane.y.discrete:
        words += ", scattered within their cells"
    if placed < len(rows):
        words += f"; {len(rows) - placed:,} with a missing or rare value cannot be placed"
    if any(
        ((a.places[rows] < a.low) | (a.places[rows] > a.high)).any() for a in (plane.x, plane.y)
    ):
        words += "; outliers are drawn at the edge"
    return f"{words}."


def describe_others(plane: Plane, table: Table) -> str:
    if len(table.features) == len(plane.features):
        return "The model has no other feature."
    how = (
        "Each cell is the mean over training rows like it"
        if plane.is_cells
        else "The other features take the values that are typical at each point"
    )
    return f"{how}, so a row's own prediction can differ from the region under it."


def _spread(axis: Axis, rows: np.ndarray, seed: int) -> np.ndarray:
    places = axis.places[rows]
    if axis.discrete:
        return places + np.random.default_rng(seed).uniform(-0.36, 0.36, len(rows))
    inset = 0.008 * (axis.high - axis.low)
    return places.clip(axis.low + inset, axis.high - inset)


def _refined(values: np.ndarray, axis: Axis, steps: int) -> np.ndarray:
    """About `steps` along the first dimension: interpolated, or for cells repeated."""
    if axis.discrete:
        return values.repeat(max(steps // len(values), 1), axis=0)
    at = np.interp(axis.steps(steps), axis.steps(len(values)), np.arange(len(values)))
    before = at.astype(int).clip(max=len(values) - 2)
    beyond = (at - before)[:, None, None]
    return values[before] * (1 - beyond) + values[before + 1] * beyond


def _draw_borders(axes: Axes, predicted: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """A line wherever two neighbouring cells differ, so that no region relies on colour alone."""
    i, j = np.nonzero(predicted[:, 1:] != predicted[:, :-1])
    m, n = np.nonzero(predicted[1:] != predicted[:-1])
    starts = np.r_[np.c_[x[j + 1], y[i]], np.c_[x[n], y[m + 1]]]
    ends = np.r_[np.c_[x[j + 1], y[i + 1]], np.c_[x[n + 1], y[m + 1]]]
    path = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*path.T, color=INK, linewidth=0.6, snap=False)
