"""Drawing a run's pictures, and reading back what each one says and where."""

from dataclasses import dataclass
from itertools import combinations
from unittest.mock import patch

from matplotlib.text import Text

from trialbook.reporting.artifacts import draw
from trialbook.reporting.plots.chart import Chart


@dataclass
class Picture:
    chart: Chart
    texts: list  # (text, its box in pixels, whether it is slanted), as they were drawn

    @property
    def words(self):
        return " ".join(text for text, *_ in self.texts)

    def cut_off(self):
        page = self.chart.figure.bbox.padded(1)
        return [text for text, box, _ in self.texts if page.count_contains(box.corners()) < 4]

    def overlapping(self):
        """A slanted text is left out, since its upright box says little of where its ink is."""
        level = [(text, box.padded(-1.5)) for text, box, slanted in self.texts if not slanted]
        return [(a, b) for (a, one), (b, other) in combinations(level, 2) if one.overlaps(other)]


def read_pictures(report, folder):
    """The notices, and each picture by its file's stem."""
    seen, texts, save, draw_text = {}, [], Chart.save, Text.draw

    def watched_text(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text().strip():
            slanted = text.get_rotation() % 90 != 0
            texts.append((text.get_text(), text.get_window_extent(renderer), slanted))

    def watched_save(chart, path):
        texts.clear()
        save(chart, path)
        seen[path.stem] = Picture(chart, texts.copy())

    with patch.object(Text, "draw", watched_text), patch.object(Chart, "save", watched_save):
        return draw(report, folder), seen
