"""A picture's file → its title and caption as text, and its panels as images that can reflow."""

import base64
import json
import math
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageOps

from trialbook.reporting.plots.chart import DPI, LAYOUT_KEY

_WIDEST_WHOLE = 5.6  # inches: a narrower picture is still legible on a phone


@dataclass(frozen=True)
class ReportFigure:
    title: str
    caption: str
    images: list[str]  # data URLs


def report_figure(path: Path) -> ReportFigure:
    with Image.open(path) as opened:
        layout = json.loads(opened.info[LAYOUT_KEY])
        image = opened.convert("RGB")

    def cut(left: float, top: float, right: float, bottom: float) -> Image.Image:
        box = left, top, min(right, image.width / DPI), min(bottom, image.height / DPI)
        return image.crop(tuple(round(DPI * each) for each in box))  # type: ignore[arg-type]

    panels, columns, across, down, gap_x, gap_y, left, bottom, head, right = layout["grid"]
    top = layout["top"]
    rows = math.ceil(panels / columns)
    if columns == 1 or layout["right"] <= _WIDEST_WHOLE:
        pieces = [cut(0, top, layout["right"], math.inf)]
    else:
        # Panels with no room for their own labels borrow those at the picture's left and bottom.
        own_left = gap_x >= left - 0.2
        own_bottom = rows == 1 or gap_y >= bottom + 0.15
        beyond = 0.12 if own_left else min(gap_x - 0.02, max(right, 0.1))
        pieces = []
        for number in range(panels):
            row, column = divmod(number, columns)
            x = left + column * (across + gap_x)
            y = top + row * (down + gap_y)
            end = y + head + down
            foot = top + (rows - 1) * (down + gap_y) + head + down
            under = (x, end) if own_bottom else (left, foot)
            parts = [
                [
                    cut(x - left + 0.1, y, x, end + 0.06)
                    if own_left
                    else cut(0.1, y, left, end + 0.06),
                    cut(x, y, x + across + beyond, end + 0.06),
                ],
                [
                    cut(under[0] - 0.25, under[1], under[0], under[1] + bottom + 0.1),
                    cut(*under, under[0] + across + beyond, under[1] + bottom + 0.1),
                ],
            ]
            pieces.append(_joined(parts, round(DPI * (head + down))))
        if layout["has_legend"]:
            legend = cut(
                left + columns * (across + gap_x) - gap_x + 0.1, top, layout["right"], math.inf
            )
            pieces.append(legend.crop(ImageOps.invert(legend).getbbox()))
    return ReportFigure(layout["title"], layout["caption"], [*map(_data_url, pieces)])


def _joined(parts: list[list[Image.Image]], height: int) -> Image.Image:
    """[[the labels on the left, the panel], [the corner, the labels below]]."""
    (side, panel), (corner, foot) = parts
    whole = Image.new("RGB", (side.width + panel.width, height + foot.height), "white")
    for part, place in (
        (corner, (side.width - corner.width, height)),
        (side, (0, 0)),
        (panel, (side.width, 0)),
        (foot, (side.width, height)),
    ):
        whole.paste(part, place)
    return whole


def _data_url(image: Image.Image) -> str:
    image.save(file := BytesIO(), "PNG", compress_level=2)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
