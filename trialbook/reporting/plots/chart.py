"""A picture: its words and its tiles, which become a file, a figure, or a part of a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from trialbook.reporting.page import Picture
from trialbook.reporting.plots.style import INK, MUTED, SMALL
from trialbook.reporting.plots.tiles import COMPRESSION, DPI, Panel, Place, Tile, paragraph

_COLUMNS = 3  # of panels in a file
_TITLE_SIZE = 11


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    panels: Sequence[Panel]
    key: Tile | None = None  # a legend or a colour scale
    large: Panel | None = None  # for the file, where a phone's width has no room for every figure

    def save(self, path: Path) -> None:
        """Write it as a PNG file, with its title and caption."""
        placed, (across, down) = self._layout()
        sheet = Image.new("RGB", (round(across * DPI), round(down * DPI)), "white")
        for tile, left, top in placed:
            sheet.paste(tile.image, (round(left * DPI), round(top * DPI)))
        sheet.save(path, compress_level=COMPRESSION)

    def figure(self) -> Figure:
        """Draw it as one matplotlib figure, laid out as its file is."""
        placed, size = self._layout()
        figure = FigureCanvasAgg(Figure(size, DPI)).figure
        for tile, left, top in placed:
            tile.paint(Place(figure, left, top))
        figure.draw_without_rendering()  # ticks take their style when they are first drawn
        return figure

    def picture(self, name: str) -> Picture:
        """Give it as a page shows it: the words as text, and an image for each tile."""
        panels = [panel.png for panel in self.panels]
        return Picture(name, self.title, self.caption, panels, self.key.png if self.key else None)

    def _layout(self) -> tuple[list[tuple[Tile, float, float]], tuple[float, float]]:
        """Place each tile by its top left corner, and give the size of the whole."""
        panels = [self.large] if self.large else list(self.panels)
        columns = 2 if len(panels) == 4 else min(len(panels), _COLUMNS)
        step = panels[0].width
        rows: list[Sequence[Tile]] = [
            [paragraph(self.title, columns * step, _TITLE_SIZE, INK)],
            [paragraph(self.caption, columns * step, SMALL, MUTED)],
        ]
        rows += [panels[start : start + columns] for start in range(0, len(panels), columns)]
        if self.key:
            rows.append([self.key])
        placed = []
        top = 0.0
        for row in rows:
            placed += [(tile, column * step, top) for column, tile in enumerate(row)]
            top += max(tile.size[1] for tile in row)
        return placed, (columns * step, top)
