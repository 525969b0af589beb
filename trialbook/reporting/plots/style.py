"""The one visual style. A class's colour, marker and dashes follow from its position alone."""

from typing import Any

Look = dict[str, Any]  # keywords for `Axes.plot`

INK = "#1c2530"
MUTED = "#566270"
FAINT = "#c9d0d8"
# These two are for whatever is not a class, so that no bar or curve is taken for one.
MAIN = "#2f4858"
SECOND = "#9aa7b3"
SEQUENTIAL = "cividis"
DIVERGING = "PuOr"

# A phone of 390 px shows a panel at 100 px an inch, where the smaller size is 11 px.
WIDTH = 3.5  # inches
FONT_SIZE = 9
SMALL = 8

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
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # a title left to find its own height lays the ticks out again
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "lines.linewidth": 1.6,
}


def class_colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def class_marker(position: int) -> str:
    return _MARKERS[position % len(_MARKERS)]


def class_line(position: int, opponent: int | None = None) -> Look:
    """Style a class's line. Dashes tell apart later classes of one colour, or a class's duels."""
    turn = position // len(_COLOURS) if opponent is None else opponent
    return {"color": class_colour(position), "linestyle": _DASHES[turn % len(_DASHES)]}


def dots(colour: Any, marker: str = "o", size: float = 5, hollow: bool = False) -> Look:
    """Give the keywords that make `Axes.plot` draw points and no line."""
    return {
        "linestyle": "none",
        "marker": marker,
        "markersize": size,
        "color": colour,
        "markerfacecolor": "none" if hollow else colour,
        "markeredgewidth": 1.1 if hollow else 0,
    }
