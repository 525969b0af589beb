"""A page as HTML: the self-contained report, and the summary that a notebook shows."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from trialbook import __version__
from trialbook.errors import Notice
from trialbook.io.cells import cut_short
from trialbook.reporting.glossary import terms_in
from trialbook.reporting.page import (
    Bars,
    Block,
    Bullets,
    Grid,
    Opening,
    Page,
    Picture,
    Section,
    Terms,
)

_LONGEST_CELL = 200  # characters
_PHONE_LINE = 46  # characters of a table


def write_page(page: Page, folder: Path) -> None:
    """Write report.html into the folder. It has its pictures inside, and fetches nothing."""
    explained = replace(page, sections=list(_explained(page.sections)))
    script = (files("trialbook.reporting") / "templates/explorer.js").read_text(encoding="utf-8")
    template = _templates().get_template("page.html")
    html = template.render(page=explained, script=script, version=__version__)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")


def summary_html(
    title: str, opening: Opening, blocks: Sequence[Block], warnings: Sequence[Notice]
) -> str:
    """Give a fragment with no pictures and no style sheet, for a notebook."""
    template = _templates().get_template("summary.html")
    return template.render(title=title, opening=opening, blocks=blocks, warnings=warnings)


def _explained(sections: Sequence[Section]) -> Iterator[Section]:
    """Explain each term where a section first uses it, since any may be the only one opened."""
    on_page: set[str] = set()
    for section in sections:
        in_section: set[str] = set()
        blocks: list[Block] = []
        for block in filter(None, section.blocks):
            terms = terms_in(_words_of(block))
            new = {name: meaning for name, meaning in terms.items() if name not in in_section}
            blocks.append(block)
            if new:
                blocks.append(Terms(new, on_page & new.keys()))
            in_section.update(block.meanings if isinstance(block, Terms) else new)
        on_page |= in_section
        if blocks:
            yield replace(section, blocks=blocks)


def _words_of(block: Block) -> str:
    if isinstance(block, Picture):
        return f"{block.title} {block.caption}"
    if isinstance(block, Grid):
        return " ".join(block.headings)
    if isinstance(block, Bullets):
        return " ".join(block.items)
    return block if isinstance(block, str) else ""


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "(missing)"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return cut_short(str(value), _LONGEST_CELL)


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _sha256(script: str) -> str:
    """Name a script as a Content-Security-Policy does, which then lets no other run."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"


def _is_wide(table: Grid) -> bool:
    """Tell whether a table's rows would not fit a phone's line, even with its headings wrapped."""
    width = 0
    for place, heading in enumerate(table.headings):
        texts = [*heading.split(), *(_cell(row[place]) for row in table.rows)]
        width += max(map(len, texts), default=0) + 2
    return width > _PHONE_LINE


def _lengths(bars: Bars) -> list[float]:
    """Give each bar's length in percent of the longest. A negative score has none."""
    values = [max(bar.value, 0) for bar in bars.bars]
    longest = max(values) or 1
    return [round(100 * value / longest, 1) for value in values]


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trialbook.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "cell": _cell,
        "data_url": _data_url,
        "sha256": _sha256,
        "lengths": _lengths,
        "is_wide": _is_wide,
        "kind": lambda block: type(block).__name__,
    }
    return environment
