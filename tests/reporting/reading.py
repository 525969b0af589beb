"""Drawing a run's pictures, and reading back what each tile says and where."""

from dataclasses import dataclass
from itertools import combinations
from unittest.mock import patch

from matplotlib.text import Text

from tests.reporting.fitting import drawn_into
from trialbook.reporting.plots.chart import Chart


@dataclass
class Written:
    text: str
    box: object  # in pixels
    points: float
    figure: object  # of its tile


@dataclass
class Picture:
    chart: Chart
    texts: list[Written]

    @property
    def words(self):
        return " ".join(written.text for written in self.texts)

    def cut_off(self):
        return [
            written.text
            for written in self.texts
            if written.figure.bbox.padded(1).count_contains(written.box.corners()) < 4
        ]

    def overlapping(self):
        """A box is a little larger than its ink, so two may touch."""
        return [
            (one.text, other.text)
            for one, other in combinations(self.texts, 2)
            if one.figure is other.figure and one.box.padded(-2.5).overlaps(other.box.padded(-2.5))
        ]


def read_pictures(report, folder):
    """Give what was drawn, and the texts of each picture by its file's stem."""
    seen = {}
    texts = []
    draw_text = Text.draw
    picture = Chart.picture

    def watched_text(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text().strip():
            box = text.get_window_extent(renderer)
            texts.append(Written(text.get_text(), box, text.get_fontsize(), text.figure))

    def watched_picture(chart, name):
        made = picture(chart, name)
        seen[name] = Picture(chart, texts.copy())
        texts.clear()
        return made

    with patch.object(Text, "draw", watched_text), patch.object(Chart, "picture", watched_picture):
        return drawn_into(folder, report), seen
