"""Names as a list in a sentence."""

from collections.abc import Sequence


def joined(names: Sequence[str], word: str | None = "and", most: int | None = None) -> str:
    """Write "a, b and c", or with no `word`, "a, b, c". Names beyond the `most` are counted."""
    if most is not None and len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    if word is None or len(names) < 2:
        return ", ".join(names)
    return f"{', '.join(names[:-1])} {word} {names[-1]}"
