"""How to read a file. Imports nothing heavy, since the command line needs it to start."""

from dataclasses import dataclass, field, replace
from functools import partial

from trialbook.options.declaration import COLUMNS, FILE, LOADING, READING, RERUN, option
from trialbook.options.rules import Choice, ColumnName, Pairs, Several, Switch, Text, WholeNumber

KINDS = ("number", "category", "date", "text")

_of_file = partial(option, commands=READING, heading=FILE, defines=RERUN)


@dataclass(frozen=True)
class ReadOptions:
    """The options that settle what a file leaves ambiguous. `None` means: work it out.

    Rows are numbered as a spreadsheet shows them.
    """

    sheet: str | None = _of_file(None, Text(), "the Excel sheet")
    encoding: str | None = _of_file(None, Text(), "of a file that is not UTF-8, such as cp1252")
    separator: str | None = _of_file(None, Text(), "the character between cells", metavar="CHAR")
    header: bool | None = _of_file(None, Switch(), "take the first row for the columns' names")
    decimal: str | None = _of_file(None, Choice(".", ","), "the decimal mark", metavar="MARK")
    date_order: str | None = _of_file(
        None, Choice("dmy", "mdy"), "day first or month first", metavar="ORDER"
    )
    header_row: int | None = _of_file(
        None, WholeNumber(1, 10_000), "the row of the columns' names, counted from 1", metavar="N"
    )
    skip_rows: tuple[int, ...] = _of_file(
        (),
        Several(WholeNumber(0, 10**9)),
        "leave out the rows of these numbers; 0 takes none for units or totals",
        metavar="N",
    )
    query: str | None = _of_file(
        None, Text(), "the rows to read, where the table is a database's URL", metavar="SQL"
    )
    kind: dict[str, str] = option(
        {},
        Pairs(ColumnName(), Choice(*KINDS)),
        f"a column's kind: {', '.join(KINDS)}",
        (*LOADING, "forecast"),
        COLUMNS,
        metavar="COLUMN=KIND",
        defines=RERUN,
    )
    # Another of the command's tables may be the database.
    query_is_shared: bool = field(default=False, compare=False)

    @property
    def guesses_rows(self) -> bool:
        return 0 not in self.skip_rows

    def for_other_file(self) -> ReadOptions:
        """Row numbers hold for one file only."""
        skip_rows = () if self.guesses_rows else (0,)
        return replace(self, header_row=None, skip_rows=skip_rows, query_is_shared=True)
