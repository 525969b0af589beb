"""Drawing on the plane of two features: its axes, rows as points, and a model's regions."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from scipy import ndimage

from trialbook.evaluation.plane import Axis, Plane
from trialbook.evaluation.sampling import sample
from trialbook.plots.lettering import counted, shorten
from trialbook.plots.sheet import Sheet, fitted, room_below, room_beside
from trialbook.plots.style import FONT_SIZE, INK, class_colour, class_marker, dots, key
from trialbook.tables.table import Table

_LEVEL_WIDTH, _LEVEL_SIZE = 1.4, FONT_SIZE - 1
_FINE_STEPS = 240
_RING = dots(INK, size=9, hollow=True)


def margins(plane: Plane, across: float) -> tuple[float, float]:
    """The room that the axes' labels need, on the left and below."""
    y, x = (fitted(axis.levels, _LEVEL_WIDTH, _LEVEL_SIZE) for axis in (plane.y, plane.x))
    digits = len(f"{max(abs(plane.y.low), abs(plane.y.high)):.0f}")
    left = room_beside(y, _LEVEL_SIZE) if y else 0.2 + 0.07 * min(max(digits, 4), 7)
    return left + 0.2, (room_below(x, across, _LEVEL_SIZE) if x else 0.25) + 0.2


def frame(sheet: Sheet, axes: Axes, plane: Plane, x: bool = True, y: bool = True) -> None:
    """Set the limits, and label the axes that are asked for."""
    axes.set(xlim=(plane.x.low, plane.x.high), ylim=(plane.y.low, plane.y.high))
    for shown, axis, drawn, name in (
        (x, plane.x, axes.xaxis, sheet.name_columns),
        (y, plane.y, axes.yaxis, sheet.name_rows),
    ):
        if not shown:
            drawn.set_visible(False)
        elif axis.levels:
            name(axes, fitted(axis.levels, _LEVEL_WIDTH, _LEVEL_SIZE), _LEVEL_SIZE)
        elif axis.is_date:
            drawn.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
            drawn.set_major_formatter(ConciseDateFormatter(locator))
    left, _ = margins(plane, sheet.panel[0])
    sheet.label(axes, plane.x.name * x, plane.y.name * y, left)


def frame_grid(sheet: Sheet, plane: Plane, columns: int) -> None:
    """The same plane in every panel, labelled along the sheet's left and lower edges."""
    for number, axes in enumerate(sheet.axes):
        last_row = number // columns == (len(sheet.axes) - 1) // columns
        frame(sheet, axes, plane, x=last_row, y=number % columns == 0)


def draw_rows(
    axes: Axes,
    plane: Plane,
    rows: np.ndarray,
    labels: np.ndarray,
    wrong: np.ndarray | None = None,
    rest: str | None = None,
) -> None:
    """`labels` and `wrong` go with `rows`. A label of -1 is drawn in the colour `rest`."""
    x, y = _spread(plane.x, rows, 0), _spread(plane.y, rows, 1)
    room = axes.bbox.width / 450
    size = float(np.clip(60 * room / np.sqrt(max(len(rows), 1)), 3, 5.5))
    present, counts = np.unique(labels, return_counts=True)
    for label in present[np.argsort(-counts)]:  # rare classes on top
        look = (rest, "o") if rest and label < 0 else (class_colour(label), class_marker(label))
        axes.plot(x[labels == label], y[labels == label], **dots(*look, size), alpha=0.85)
    if wrong is not None and wrong.any():
        ring = {"markersize": size + 4.5, "markeredgewidth": 1.1 if wrong.sum() < 40 else 0.6}
        axes.plot(x[wrong], y[wrong], **_RING | ring)


def draw_regions(
    axes: Axes,
    plane: Plane,
    probabilities: np.ndarray,
    decide: Callable[[np.ndarray], np.ndarray],
    colours: Sequence[str],
    names: Sequence[str] = (),
) -> None:
    """Tint each point as the class predicted there, more deeply the surer the model is."""
    down, across = (
        _refinement(axis, steps)
        for axis, steps in zip((plane.y, plane.x), probabilities.shape, strict=False)
    )
    fine = (down @ probabilities.transpose(2, 0, 1) @ across.T).reshape(len(colours), -1).T
    predicted = decide(fine)
    sure = fine[np.arange(len(fine)), predicted].reshape(len(down), -1, 1)
    predicted = predicted.reshape(len(down), -1)
    pixels = 1 - (0.06 + 0.3 * sure**2) * (1 - to_rgba_array(list(colours))[predicted, :3])
    extent = (plane.x.low, plane.x.high, plane.y.low, plane.y.high)
    pixels = (255 * pixels).astype(np.uint8)
    axes.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    x, y = np.linspace(*extent[:2], len(across) + 1), np.linspace(*extent[2:], len(down) + 1)
    _draw_borders(axes, predicted, x, y)
    for label in np.unique(predicted) if names else []:
        depth = ndimage.distance_transform_cdt(np.pad(predicted == label, 1))[1:-1, 1:-1]
        if depth.max() >= 4:
            row, column = np.unravel_index(depth.argmax(), depth.shape)
            box = {"facecolor": "white", "edgecolor": colours[label], "pad": 1.5, "alpha": 0.9}
            name = shorten(names[label], 0.8)
            axes.text(x[column], y[row], name, ha="center", va="center", bbox=box, clip_on=True)


def class_keys(table: Table, ringed: str = "") -> list[Artist]:
    keys: list[Artist] = [key(ringed, **_RING)] if ringed else []
    return keys + [
        key(name, **dots(class_colour(k), class_marker(k), 6))
        for k, name in enumerate(table.classes)
    ]


def shown_positions(plane: Plane, rows: np.ndarray, most: int) -> np.ndarray:
    """Positions in `rows`: a sample of those that have a place on the plane."""
    return sample(np.flatnonzero(plane.placed(rows)), most)


def describe_rows(plane: Plane, rows: np.ndarray, shown: int, noun: str) -> str:
    """Say which rows are drawn, and how any were moved or left out."""
    placed = int(plane.placed(rows).sum())
    words = f"Points are {'a sample of' if shown < placed else 'the'} {counted(shown, noun)}"
    if plane.x.levels or plane.y.levels:
        words += ", scattered within their cells"
    if placed < len(rows):
        words += f"; {len(rows) - placed:,} with a missing or rare value cannot be placed"
    if any(
        ((a.places[rows] < a.low) | (a.places[rows] > a.high)).any() for a in (plane.x, plane.y)
    ):
        words += "; outliers are drawn at the edge"
    return f"{words}."


def describe_others(plane: Plane, table: Table) -> str:
    others = [column for column in table.features if column.name not in plane.features]
    if not others:
        return "The model has no other feature."
    kinds = {column.kind in ("number", "date") for column in others}
    typical = " or ".join(["median"] * (True in kinds) + ["commonest value"] * (False in kinds))
    subject = "feature is" if len(others) == 1 else f"{len(others):,} features are each"
    return (
        f"The other {subject} held at the training rows' {typical}, so a row's own prediction "
        "can differ from the region under it."
    )


def _spread(axis: Axis, rows: np.ndarray, seed: int) -> np.ndarray:
    places = axis.places[rows]
    if axis.levels:
        return places + np.random.default_rng(seed).uniform(-0.36, 0.36, len(rows))
    inset = 0.008 * (axis.high - axis.low)
    return places.clip(axis.low + inset, axis.high - inset)


def _refinement(axis: Axis, steps: int) -> np.ndarray:
    """(fine steps, steps): interpolates between a number's steps, and repeats a level's."""
    if axis.levels:
        return np.eye(steps).repeat(max(_FINE_STEPS // steps, 1), axis=0)
    fine, coarse = axis.steps(_FINE_STEPS), axis.steps(steps)
    return np.column_stack([np.interp(fine, coarse, unit) for unit in np.eye(steps)])


def _draw_borders(axes: Axes, predicted: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """A line wherever two neighbouring cells differ, so that no region relies on colour alone."""
    i, j = np.nonzero(predicted[:, 1:] != predicted[:, :-1])
    m, n = np.nonzero(predicted[1:] != predicted[:-1])
    starts = np.r_[np.c_[x[j + 1], y[i]], np.c_[x[n], y[m + 1]]]
    ends = np.r_[np.c_[x[j + 1], y[i + 1]], np.c_[x[n + 1], y[m + 1]]]
    path = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*path.T, color=INK, linewidth=0.6, snap=False)
