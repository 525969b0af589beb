"""How to read a file. Imports nothing heavy, since the command line needs it to start."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The flags that settle what a file leaves ambiguous. `None` means: work it out."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None  # --header, --no-header
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
