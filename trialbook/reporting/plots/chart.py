"""A picture's page: a title, a caption, a grid of panels and a legend.

Everything is placed in inches from the estimated size of its text. matplotlib's layout engines
and legends would measure each figure several times, and a comparison has some fifty of them.
"""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from trialbook.reporting.plots.lettering import shorten, width, wrap
from trialbook.reporting.plots.style import FONT_SIZE, MUTED

DPI = 100
LAYOUT_KEY = "Comment"  # of a PNG file's text
NAME_WIDTH = 2.3  # the most that a name beside a panel may take

_EDGE = 0.18
_NARROWEST = 6.2
_TITLE_SIZE = 12
_CAPTION_SIZE = 8.5
_CAPTION_LINE = 0.16
_KEY_LINE = 0.2
_KEY_WIDTH = 1.9
_MOST_KEYS = 40
_SHARED_KEPT = 3  # characters


class Chart:
    def __init__(
        self,
        title: str,
        caption: str,
        panel: tuple[float, float] = (4.8, 2.8),
        *,
        panels: int = 1,
        columns: int = 1,
        left: float = 0.65,
        bottom: float = 0.45,
        gap: tuple[float, float] = (0.25, 0.4),
        headed: bool = False,
        keys: Sequence[Line2D] = (),
        right: float = 0.1,
    ) -> None:
        """`left`, `bottom` and `right` are room for labels; `headed` is room for panels' titles."""
        columns = min(columns, panels)
        rows = math.ceil(panels / columns)
        across = columns * (panel[0] + gap[0]) - gap[0]
        down = rows * (panel[1] + gap[1]) - gap[1]
        labels = fitted([str(key.get_label()) for key in keys[:_MOST_KEYS]], _KEY_WIDTH)
        key_columns = math.ceil(len(labels) * _KEY_LINE / (down + bottom))
        key_step = max(map(width, labels), default=0) + 0.55
        legend = key_columns * key_step
        self.width = max(2 * _EDGE + left + across + right + legend, _NARROWEST)
        lines = wrap(caption, self.width - 2 * _EDGE, _CAPTION_SIZE)
        top = _EDGE + 0.4 + len(lines) * _CAPTION_LINE + 0.2 * headed
        self.height = top + down + bottom + _EDGE
        self.panel = panel
        self.left = left
        self.bottom = bottom
        self.figure = Figure((self.width, self.height), DPI)
        FigureCanvasAgg(self.figure)
        whole_title = title
        title = shorten(title, self.width - 2 * _EDGE, _TITLE_SIZE)
        self.figure.text(*self._at(_EDGE, _EDGE + 0.15), title, size=_TITLE_SIZE)
        for number, line in enumerate(lines):
            place = self._at(_EDGE, _EDGE + 0.38 + number * _CAPTION_LINE)
            self.figure.text(*place, line, size=_CAPTION_SIZE, color=MUTED)
        self.axes: list[Axes] = []
        for number in range(panels):
            row, column = divmod(number, columns)
            x = _EDGE + left + column * (panel[0] + gap[0])
            self.axes.append(self._add(x, top + row * (panel[1] + gap[1]), *panel))
        # For the report, which sets the words as text and lets the panels flow.
        self._layout: dict[str, Any] = {
            "title": whole_title,
            "caption": caption,
            "top": top - 0.08 - 0.2 * headed,
            "right": 2 * _EDGE + left + across + right + legend,
            "grid": [
                panels,
                columns,
                *panel,
                *gap,
                _EDGE + left,
                bottom,
                0.08 + 0.2 * headed,
                right,
            ],
            "has_legend": bool(legend),
        }
        self._beside = (_EDGE + left + across, top)
        for number, (key, label) in enumerate(zip(keys, labels, strict=False)):
            column, row = divmod(number, math.ceil(len(labels) / key_columns))
            x = self._beside[0] + right + column * key_step
            self._add_key(key, label, x, top + (row + 0.5) * _KEY_LINE)

    def label(self, axes: Axes, x: str = "", y: str = "", room: tuple[float, ...] = ()) -> None:
        """Name a panel's axes, at the far side of the room on its left and below it."""
        left, bottom = room or (self.left, self.bottom)
        if x:
            axes.set_xlabel(shorten(x, self.panel[0]), va="bottom")
            axes.xaxis.set_label_coords(0.5, -bottom / self.panel[1])
        if y:
            axes.set_ylabel(shorten(y, self.panel[1]), va="top")
            axes.yaxis.set_label_coords(-left / self.panel[0], 0.5)

    def head(self, axes: Axes, text: str) -> None:
        axes.set_title(shorten(text, self.panel[0]), loc="left")

    def name_rows(self, axes: Axes, names: Sequence[str], size: float = FONT_SIZE) -> None:
        """Write a name beside y = 0, 1, 2, … Plain texts cost a tenth of what ticks do."""
        axes.set_yticks([])
        beside = offset_copy(axes.get_yaxis_transform(), self.figure, x=-0.07)
        for place, name in enumerate(names):
            axes.text(0, place, name, size=size, ha="right", va="center", transform=beside)

    def name_columns(self, axes: Axes, names: Sequence[str], size: float = FONT_SIZE) -> None:
        """Write a name under x = 0, 1, 2, …, slanted if `room_below` found them too long."""
        axes.set_xticks([])
        under = offset_copy(axes.get_xaxis_transform(), self.figure, y=-0.07)
        level = _fit_level(names, self.panel[0], size)
        look = {"ha": "center"} if level else {"ha": "right", "rotation": 45}
        for place, name in enumerate(names):
            axes.text(
                place, 0, name, look, size=size, va="top", rotation_mode="anchor", transform=under
            )

    def scale(
        self, colours: ScalarMappable, label: str, below: float = 0.0, format: Any = None
    ) -> None:
        """A colour bar in the room on the right, `below` inches under the panels' top."""
        x, y = self._beside
        self._layout |= {"has_legend": True, "right": max(self._layout["right"], x + 1.15)}
        bar = self._add(x + 0.2, y + below, 0.13, min(self.panel[1] - below, 2.2))
        self.figure.colorbar(
            colours, cax=bar, label=shorten(label, 2.2), ticks=MaxNLocator(4), format=format
        )

    def save(self, path: Path) -> None:
        self.figure.savefig(
            path,
            dpi=DPI,
            metadata={LAYOUT_KEY: json.dumps(self._layout)},
            pil_kwargs={"compress_level": 2},
        )

    def _at(self, x: float, y: float) -> tuple[float, float]:
        """From inches right of and below the top left corner."""
        return x / self.width, 1 - y / self.height

    def _add_key(self, key: Line2D, label: str, x: float, y: float) -> None:
        along = (0.22,) if key.get_linestyle() == "None" else (0.06, 0.36)
        key.set_data(*zip(*(self._at(x + offset, y) for offset in along), strict=True))
        self.figure.add_artist(key)
        self.figure.text(*self._at(x + 0.43, y), label, va="center_baseline")

    def _add(self, x: float, y: float, across: float, down: float) -> Axes:
        size = (across / self.width, down / self.height)
        axes = self.figure.add_axes((*self._at(x, y + down), *size))
        axes.xaxis.set_major_locator(MaxNLocator(max(int(across * 1.3), 3), steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return axes


def fitted(names: Sequence[str], inches: float = NAME_WIDTH, size: float = FONT_SIZE) -> list[str]:
    """Each name cut to a width. Names that would then read the same lose their shared start."""
    cut = [shorten(name, inches, size) for name in names]
    alike = defaultdict(list)
    for name, short in zip(names, cut, strict=True):
        alike[short].append(name)
    for place, (name, short) in enumerate(zip(names, cut, strict=True)):
        if len(set(alike[short])) > 1:
            start = max(len(commonprefix(alike[short])) - _SHARED_KEPT, 0)  # noqa: RUF071
            cut[place] = shorten(f"…{name[start:]}", inches, size)
    return cut


def thinned(names: Sequence[str], most: int) -> list[str]:
    """Blanks in place of all but `most` of the names, evenly spaced."""
    every = math.ceil(len(names) / most)
    return [name if place % every == 0 else "" for place, name in enumerate(names)]


def room_beside(names: Sequence[str], size: float = FONT_SIZE) -> float:
    return max(width(name, size) for name in names) + 0.1


def room_below(names: Sequence[str], across: float, size: float = FONT_SIZE) -> float:
    return 0.25 if _fit_level(names, across, size) else room_beside(names, size) * 0.71 + 0.15


def _fit_level(names: Sequence[str], across: float, size: float) -> bool:
    return room_beside(names, size) - 0.05 <= across / len(names)
