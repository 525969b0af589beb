"""Finding installed fonts for the characters of a table that matplotlib's own font lacks."""

import contextlib
from functools import cache

import pandas as pd
from matplotlib import font_manager, ft2font

from trialbook.data.table import Table
from trialbook.errors import Notice

_OWN = "DejaVu Sans"
_LEVELS_READ = 2000
# Simplified Chinese forms first: the other Noto CJK faces hold the same characters.
_PREFERRED = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei")


def fonts_for(table: Table) -> tuple[list[str], str]:
    """List font families, each to fill the gaps of those before it, and the characters left."""
    words = [table.target, *table.classes, *table.frame.columns]
    for column in table.features:
        values = table.frame[column.name]
        if isinstance(values.dtype, pd.CategoricalDtype):
            words += values.cat.categories[:_LEVELS_READ].tolist()
    characters = dict.fromkeys("".join(word for word in words if not word.isascii()))
    families, lacking = _cover("".join(filter(str.isprintable, characters)))
    return list(families), lacking


@cache
def _cover(characters: str) -> tuple[tuple[str, ...], str]:
    families = [_OWN]
    lacking = _lacking(_OWN, characters)
    if not lacking:
        return tuple(families), ""
    for family in _installed():
        left = _lacking(family, lacking)
        if left != lacking:
            families.append(family)
        lacking = left
        if not lacking:
            break
    return tuple(families), lacking


def missing_font(lacking: str) -> Notice:
    examples = f", such as {' '.join(lacking[:3])}," if lacking else ""
    message = (
        f"No installed font has some of the table's characters{examples} so the pictures show "
        "boxes for them; the tables and the report's text are right. Install a font that has "
        "them and run again: on Debian or Ubuntu, `apt install fonts-noto-cjk fonts-noto-core`; "
        "elsewhere, the Noto font for the script."
    )
    return Notice("missing_font", None, message)


def _installed() -> list[str]:
    """List upright families, sans-serif first, with those that matplotlib's cache misses."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # not a font that it can read
            manager.addfont(path)
    names = {font.name for font in manager.ttflist if font.style == "normal"}
    # Last Resort claims every character, and draws each as a box.
    usable = (name for name in names if "lastresort" not in name.lower().replace(" ", ""))
    return sorted(usable, key=lambda name: (name not in _PREFERRED, "Sans" not in name, name))


def _lacking(family: str, characters: str) -> str:
    faces = [font for font in font_manager.fontManager.ttflist if font.name == family]
    face = min(faces, key=lambda font: (font.style != "normal", font.weight != 400))
    try:
        font = ft2font.FT2Font(face.fname, face_index=face.index)
    except OSError, RuntimeError:  # removed since matplotlib listed it
        return characters
    return "".join(one for one in characters if not font.get_char_index(ord(one)))
