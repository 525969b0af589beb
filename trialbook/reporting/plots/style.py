"""The one visual style. A class's colour, marker and dashes follow from its position alone."""

from typing import Any

from matplotlib.lines import Line2D

Look = dict[str, Any]  # keywords for `Axes.plot`

INK, MUTED, FAINT = "#1c2530", "#566270", "#c9d0d8"
# For whatever is not a class, so that no bar or curve is taken for one.
MAIN, SECOND = "#2f4858", "#9aa7b3"
SEQUENTIAL = "cividis"
DIVERGING = "PuOr"
FONT_SIZE = 9

# Six of Okabe and Ito's colours and three of Paul Tol's. Nine and seven have no common factor,
# so 63 classes have a pair of colour and marker to themselves.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255"),
)
_MARKERS = "os^DvP*"
_DASHES = ("-", "--", ":", "-.")
DISTINCT_COLOURS = len(_COLOURS)

RC: dict[str, Any] = {
    "text.parse_math": False,  # a $ in a name is a $
    "text.hinting": "no_hinting",  # hinting takes a sixth of a picture's time
    "text.color": INK,
    "font.size": FONT_SIZE,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": FONT_SIZE,
    "axes.titley": 1.0,  # a title left to find its own height lays the ticks out again
    "axes.formatter.useoffset": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": FONT_SIZE - 1,
    "ytick.labelsize": FONT_SIZE - 1,
    "lines.linewidth": 1.6,
}


def class_colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def class_marker(position: int) -> str:
    return _MARKERS[position % len(_MARKERS)]


def class_line(position: int, opponent: int | None = None) -> Look:
    """Dashes tell apart the lines of one colour: later classes', or a class's duels."""
    turn = position // len(_COLOURS) if opponent is None else opponent
    return {"color": class_colour(position), "linestyle": _DASHES[turn % len(_DASHES)]}


def dots(colour: Any, marker: str = "o", size: float = 5, hollow: bool = False) -> Look:
    """The keywords that make `Axes.plot` draw points and no line."""
    return {
        "linestyle": "none",
        "marker": marker,
        "markersize": size,
        "color": colour,
        "markerfacecolor": "none" if hollow else colour,
        "markeredgewidth": 1.1 if hollow else 0,
    }


def key(label: str, **look: Any) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=label, **look)
