"""Fitting text to a width in inches. Widths are estimated, since measuring them is slow."""

import unicodedata
from collections.abc import Sequence

from trialbook.data.table import Table
from trialbook.reporting.plots.style import FONT_SIZE

_EMS = dict.fromkeys(" .,:;'|!ijlI", 0.32) | dict.fromkeys("ftr()[]-/", 0.4)
_EMS |= dict.fromkeys("mwMW@%…=<>+×", 0.95)


def width(text: str, size: float = FONT_SIZE) -> float:
    return sum(map(_ems, text)) * size / 72


def shorten(text: str, inches: float, size: float = FONT_SIZE) -> str:
    """On one line, and cut in the middle, since long names tend to differ at their ends."""
    text = " ".join("".join(c if _is_drawn(c) else " " for c in text).split())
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def class_name(table: Table, position: int | None) -> str:
    """A label such as 1 or True says nothing without its column. None stands for a high number."""
    if position is None:
        return f"a higher {shorten(table.target, 1.5)}"
    label = table.classes[position]
    return label if table.label_type == "str" else f"{shorten(table.target, 1.1)} = {label}"


def versus(sides: Sequence[str], inches: float) -> str:
    """A sub-model's name, each side cut by itself so that neither is lost."""
    if width(whole := " vs ".join(sides)) <= inches or len(sides) == 1:
        return shorten(whole, inches)
    return " vs ".join(shorten(side, (inches - width(" vs ")) / 2) for side in sides)


def _cut(text: str, kept: int) -> str:
    return f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"


def _is_drawn(character: str) -> bool:
    return unicodedata.category(character) not in ("Cc", "Cs")


def _ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.72 if character.isupper() else 0.63
