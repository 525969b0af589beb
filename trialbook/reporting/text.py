"""Tables and links as plain text. It imports nothing heavy, since every command loads it."""

_WIDEST_COLUMN = 40  # characters; a longer cell pushes its neighbours aside


def grid(rows: list[list[str]]) -> list[str]:
    """Align a table's cells in columns."""
    columns = zip(*rows, strict=True)
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in columns]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def link_lines(link: str, ui_command: str) -> list[str]:
    """Say where a run can be seen, and how to start the UI if it is not a server's."""
    if not ui_command:
        return [f"See it: {link}"]
    return [f"See it: {ui_command}", f"        {link}"]
