"""How to read a file. Imports nothing heavy, since the command line needs it to start."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class ReadOptions:
    """The flags that settle what a file leaves ambiguous. `None` means: work it out."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None  # --header, --no-header
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    header_row: int | None = None  # rows are numbered as a spreadsheet shows them
    skip_rows: tuple[int, ...] = ()  # with 0 among them, no other row is taken for units or totals
    kind: dict[str, str] = field(default_factory=dict)  # by column

    @property
    def guesses_rows(self) -> bool:
        return 0 not in self.skip_rows

    def for_other_file(self) -> "ReadOptions":
        """Row numbers hold for one file only."""
        return replace(self, header_row=None, skip_rows=() if self.guesses_rows else (0,))
