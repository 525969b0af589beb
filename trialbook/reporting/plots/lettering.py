"""Fitting text to a width in inches. Widths are estimated, since measuring them is slow."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix

from trialbook.data.table import Table
from trialbook.reporting.plots.style import FONT_SIZE, SMALL

NAME_WIDTH = 1.35  # the most inches that a name beside a panel may take
_SHARED_KEPT = 3  # characters, of the start that two long names share

_EMS = dict.fromkeys(" .,:;'|!ijlI", 0.32) | dict.fromkeys("ftr()[]-/", 0.4)
_EMS |= dict.fromkeys("mwMW@%…=<>+×", 0.95)


def width(text: str, size: float = FONT_SIZE) -> float:
    return sum(map(_ems, text)) * size / 72


def shorten(text: str, inches: float, size: float = FONT_SIZE) -> str:
    """Put a text on one line. It is cut in the middle, since long names differ at their ends."""
    text = " ".join("".join(map(_drawable, text)).split())
    if width(text, size) <= inches:
        return text
    kept = min(len(text), int(inches * 72 / size / min(_EMS.values())))
    while kept > 2 and width(_cut(text, kept), size) > inches:
        kept -= 1
    return _cut(text, kept)


def wrap(text: str, inches: float, size: float = FONT_SIZE) -> list[str]:
    lines: list[str] = []
    for word in (shorten(word, inches, size) for word in text.split()):
        if lines and width(f"{lines[-1]} {word}", size) <= inches:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def fitted(names: Sequence[str], inches: float = NAME_WIDTH) -> list[str]:
    """Cut each name to a width. Names that would then read the same lose their shared start."""
    cut = [shorten(name, inches, SMALL) for name in names]
    alike = defaultdict(list)
    for name, short in zip(names, cut, strict=True):
        alike[short].append(name)
    for place, (name, short) in enumerate(zip(names, cut, strict=True)):
        if len(set(alike[short])) > 1:
            start = max(len(commonprefix(alike[short])) - _SHARED_KEPT, 0)  # noqa: RUF071
            cut[place] = shorten(f"…{name[start:]}", inches, SMALL)
    return cut


def thinned(names: Sequence[str], inches: float) -> list[str]:
    """Blank out names, evenly, until the rest have a line each along so many inches."""
    every = math.ceil(len(names) * SMALL / 72 / inches)
    return [name if place % every == 0 else "" for place, name in enumerate(names)]


def class_name(table: Table, position: int | None) -> str:
    """Name a class, with its column if it is a mere 1 or True. None stands for a high number."""
    if position is None:
        return f"a higher {shorten(table.target, 1.5)}"
    label = table.classes[position]
    return label if table.label_type == "str" else f"{shorten(table.target, 1.1)} = {label}"


def versus(sides: Sequence[str], inches: float) -> str:
    """Name a sub-model. Each side is cut by itself, so that neither is lost."""
    whole = " vs ".join(sides)
    if width(whole) <= inches or len(sides) == 1:
        return shorten(whole, inches)
    return " vs ".join(shorten(side, (inches - width(" vs ")) / 2) for side in sides)


def _cut(text: str, kept: int) -> str:
    return f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"


def _drawable(character: str) -> str:
    return " " if unicodedata.category(character) in ("Cc", "Cs") else character


def _ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.72 if character.isupper() else 0.63
