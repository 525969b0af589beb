"""The parts of a picture: panels, a legend, a colour scale and a title.

Each tile is whole by itself, and as wide as a phone, so a page can set tiles side by side or one
under another. Everything is placed in inches from the estimated size of its text, since
matplotlib's layout engines would measure each figure several times.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

from trialbook.reporting.plots.lettering import fitted, shorten, width, wrap
from trialbook.reporting.plots.style import MUTED, SMALL, WIDTH, Look
from trialbook.reporting.plots.ticks import NUMBERS_BELOW, NUMBERS_BESIDE, amount
from trialbook.rounding import significant

DPI = 144  # sharp on a phone's screen, whose pixels are finer than a page's

COMPRESSION = 1  # zlib's quickest level; its default takes as long as the drawing

_EDGE = 0.08
_LINE = 0.18  # of text
_LEADING = 1.5  # a paragraph's line, in sizes of its type
_KEY_MARK = 0.32  # the room for a key's point or line
_MOST_KEYS = 40
_TICK_ROOM = 0.5  # for a number under a panel
_ROUND_STEPS = [1, 2, 5, 10]


@dataclass(frozen=True)
class Place:
    """A tile's top left corner on a figure. All lengths are inches right of it and below it."""

    figure: Figure
    left: float = 0.0
    top: float = 0.0

    def at(self, x: float, y: float) -> tuple[float, float]:
        across, down = self.figure.get_size_inches()
        return (self.left + x) / across, 1 - (self.top + y) / down

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        if text:
            self.figure.text(*self.at(x, y), text, **look)

    def axes(self, x: float, y: float, across: float, down: float) -> Axes:
        left, bottom = self.at(x, y + down)
        right, top = self.at(x + across, y)
        return self.figure.add_axes((left, bottom, right - left, top - bottom))


class Tile(ABC):
    @property
    @abstractmethod
    def size(self) -> tuple[float, float]:
        """Its width and height."""

    @abstractmethod
    def paint(self, place: Place) -> None: ...

    @cached_property
    def image(self) -> Image.Image:
        """The tile alone. It is drawn once, however many pictures show it."""
        canvas = FigureCanvasAgg(Figure(self.size, DPI))
        self.paint(Place(canvas.figure))
        canvas.draw()
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    @cached_property
    def png(self) -> bytes:
        file = BytesIO()
        self.image.save(file, "PNG", compress_level=COMPRESSION)
        return file.getvalue()


@dataclass(frozen=True, eq=False)
class Panel(Tile):
    """One pair of axes. `left`, `bottom` and `right` are the room for what `draw` writes there."""

    draw: Callable[[Axes], None]
    height: float = 2.1  # of the axes
    heading: str = ""
    x_label: str = ""
    y_label: str = ""
    left: float = NUMBERS_BESIDE
    bottom: float = NUMBERS_BELOW
    right: float = 0.22
    width: float = WIDTH

    @property
    def size(self) -> tuple[float, float]:
        label = _LINE if self.x_label else 0
        return self.width, self._top + self.height + self.bottom + label + _EDGE

    def paint(self, place: Place) -> None:
        left = self.left + (_LINE if self.y_label else 0)
        across = self.width - left - self.right
        axes = place.axes(left, self._top, across, self.height)
        for axis, steps in ((axes.xaxis, int(across / _TICK_ROOM)), (axes.yaxis, 5)):
            axis.set_major_locator(MaxNLocator(max(steps, 2), steps=_ROUND_STEPS))
            axis.set_major_formatter(FuncFormatter(amount))
        self.draw(axes)
        place.text(_EDGE, _LINE, shorten(self.heading, self.width - 2 * _EDGE))
        label = shorten(self.x_label, self.width - 2 * _EDGE)
        centre = min(left + across / 2, self.width - _EDGE - width(label) / 2)
        place.text(centre, self.size[1] - _EDGE, label, ha="center")
        label = shorten(self.y_label, self.height + _LINE)
        place.text(_EDGE / 2, self._top + self.height / 2, label, rotation=90, va="center")

    @property
    def _top(self) -> float:
        return 1.5 * _EDGE + (_LINE if self.heading else 0)


@dataclass(frozen=True, eq=False)
class Legend(Tile):
    keys: Mapping[str, Look]  # by label

    @property
    def size(self) -> tuple[float, float]:
        return WIDTH, self._entries[-1][1] + _LINE

    def paint(self, place: Place) -> None:
        for x, y, label, look in self._entries:
            along = [0.16] if look.get("linestyle") == "none" else [0.0, 0.26]
            points = np.array([place.at(x + offset, y) for offset in along])
            place.figure.add_artist(Line2D(points[:, 0], points[:, 1], **look))
            place.text(x + _KEY_MARK, y, label, size=SMALL, va="center_baseline")

    @cached_property
    def _entries(self) -> list[tuple[float, float, str, Look]]:
        """The keys run on like words, from line to line."""
        labels = fitted(list(islice(self.keys, _MOST_KEYS)), WIDTH - 2 * _EDGE - _KEY_MARK)
        x = _EDGE
        y = 0.7 * _LINE
        entries = []
        for label, look in zip(labels, self.keys.values(), strict=False):
            needed = _KEY_MARK + width(label, SMALL)
            if x > _EDGE and x + needed > WIDTH - _EDGE:
                x = _EDGE
                y += _LINE
            entries.append((x, y, label, look))
            x += needed + _EDGE
        return entries


@dataclass(frozen=True, eq=False)
class ColourScale(Tile):
    colours: ScalarMappable
    label: str

    @property
    def size(self) -> tuple[float, float]:
        return WIDTH, 3.5 * _LINE

    def paint(self, place: Place) -> None:
        margin = 0.4
        across = WIDTH - 2 * margin
        axes = place.axes(margin, 1.4 * _LINE, across, 0.12)
        axes.imshow([np.linspace(0, 1, 100)], self.colours.cmap, aspect="auto")
        axes.set_axis_off()
        place.text(WIDTH / 2, _LINE, shorten(self.label, across, SMALL), size=SMALL, ha="center")
        norm = self.colours.norm
        assert isinstance(norm, Normalize)
        for share in (0, 0.5, 1):
            value = significant(float(norm.inverse(share)), 3)
            x = margin + share * across
            place.text(x, 3 * _LINE, amount(value), size=SMALL, color=MUTED, ha="center")


@dataclass(frozen=True, eq=False)
class Paragraph(Tile):
    """The title or the caption above a picture's file. A page sets them as text instead."""

    lines: list[str]
    width: float
    points: float
    colour: str

    @property
    def size(self) -> tuple[float, float]:
        return self.width, len(self.lines) * self._line + _EDGE

    def paint(self, place: Place) -> None:
        for number, line in enumerate(self.lines, 1):
            place.text(_EDGE, number * self._line, line, size=self.points, color=self.colour)

    @property
    def _line(self) -> float:
        return _LEADING * self.points / 72


def paragraph(text: str, inches: float, points: float, colour: str) -> Paragraph:
    return Paragraph(wrap(text, inches - 2 * _EDGE, points), inches, points, colour)
