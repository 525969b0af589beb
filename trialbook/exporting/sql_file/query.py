"""Expressions → one SELECT.

An expression that is used twice, or lies deep, becomes a column of a step. Each step reads the one
before it, and is materialised, lest a database write it out again wherever it is used.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trialbook.errors import InputError
from trialbook.exporting.sql_file.expressions import (
    DOUBLE,
    Cell,
    Expression,
    identifier,
    joined,
    part,
)
from trialbook.exporting.sql_file.reading import ROWS

ROW_NUMBER = "input_row"

_MOST_COLUMNS = 1600  # of a step, which is PostgreSQL's limit
_COLUMNS_AT_ONCE = 400  # are worked out before any later one, so that what they read can go
_DEEPEST = 16  # expressions within one another
_SHORT = 50  # characters, up to which an expression is written again and gets no name


@dataclass(eq=False)
class _Column:
    name: str
    definition: str
    step: int
    last_step: int  # that reads it


@dataclass(frozen=True)
class _Written:
    """An expression as it stands in another."""

    text: str
    columns: frozenset[_Column]  # that it reads
    depth: int = 0


def select(answers: Mapping[str, Cell], readable: Sequence[Cell]) -> str:
    """Give the rows of `input_rows` with their numbers, in their order. Those of which all that is
    `readable` holds get their answers."""
    every = joined("\n      AND ", readable or [True])
    is_readable = Expression(tuple(every), is_double=False, needs_a_name=True)
    named = {
        name: Expression((part(cell),), is_double=False, needs_a_name=True)
        for name, cell in answers.items()
    }
    steps = _Steps([is_readable, *named.values()])
    gets_answers = steps.written(is_readable).text
    results = {name: steps.written(answer).text for name, answer in named.items()}
    last = max(column.step for column in steps.columns)
    for column in steps.columns:
        if column.name in (gets_answers, *results.values()):
            column.last_step = last + 1

    numbering = f"SELECT input_rows.*, row_number() OVER () AS {ROW_NUMBER} FROM input_rows"
    parts = [f"{ROWS} AS MATERIALIZED (\n  {numbering}\n)"]
    for step in range(last + 1):
        source = f"step_{step - 1}" if step else ROWS
        columns = _columns_of(step, steps.columns)
        parts.append(f"step_{step} AS MATERIALIZED (\n  SELECT {columns}\n  FROM {source}\n)")
    parts.append(_answers(f"step_{last}", list(results.values()), gets_answers))
    outputs = [f"answers.{column} AS {identifier(name)}" for name, column in results.items()]
    return "\n".join(
        [
            "WITH " + ",\n".join(parts),
            "SELECT " + ",\n  ".join([f"{ROWS}.*", *outputs]),
            f"FROM {ROWS} LEFT JOIN answers ON answers.{ROW_NUMBER} = {ROWS}.{ROW_NUMBER}",
            f"ORDER BY {ROWS}.{ROW_NUMBER}\n",
        ]
    )


def _answers(last_step: str, columns: Sequence[str], is_readable: str) -> str:
    """The second SELECT gives no row, but tells SQLite 3.40 how many to expect.

    That version takes each step for smaller than the last, and would join without an index.
    """
    names = [ROW_NUMBER, *dict.fromkeys(columns)]
    nulls = ", ".join("NULL" for _ in names)
    return (
        "answers AS MATERIALIZED (\n"
        f"  SELECT {', '.join(names)} FROM {last_step} WHERE {is_readable}\n"
        f"  UNION ALL SELECT {nulls} FROM {ROWS} WHERE 1 = 0\n)"
    )


def _columns_of(step: int, columns: Sequence[_Column]) -> str:
    kept = [column.name for column in columns if column.step < step < column.last_step]
    new = [f"{column.definition} AS {column.name}" for column in columns if column.step == step]
    if len(kept) + len(new) >= _MOST_COLUMNS:
        raise InputError(
            f"The model needs more than the {_MOST_COLUMNS:,} columns that a query may have. Train "
            "it with --max-columns, or export it as ONNX."
        )
    return ",\n    ".join([", ".join([ROW_NUMBER, *kept]), *new])


class _Steps:
    def __init__(self, answers: Sequence[Expression]) -> None:
        self.columns: list[_Column] = []
        self._uses: Counter[Expression] = Counter()
        self._written: dict[Expression, _Written] = {}
        self._by_definition: dict[str, _Column] = {}  # a blend's members share many
        self._earliest_step = 1
        waiting = list(answers)
        while waiting:
            expression = waiting.pop()
            self._uses[expression] += 1
            if self._uses[expression] == 1:
                waiting += [inner for inner in expression.parts if isinstance(inner, Expression)]

    def written(self, expression: str | Expression) -> _Written:
        if isinstance(expression, str):
            return _Written(expression, frozenset())
        if expression in self._written:
            return self._written[expression]
        inner = [self.written(piece) for piece in expression.parts]
        written = _Written(
            "".join(piece.text for piece in inner),
            frozenset().union(*(piece.columns for piece in inner)),
            1 + max(piece.depth for piece in inner),
        )
        is_repeated = self._uses[expression] > 1
        is_long = len(written.text) > _SHORT
        is_wanted = expression.needs_a_name or expression.reads_table
        if is_wanted or (is_repeated and is_long) or written.depth > _DEEPEST:
            column = self._column(expression, written)
            written = _Written(column.name, frozenset([column]))
        if is_repeated:
            self._written[expression] = written
        return written

    def _column(self, expression: Expression, written: _Written) -> _Column:
        definition = f"CAST({written.text} AS {DOUBLE})" if expression.is_double else written.text
        if definition in self._by_definition:
            return self._by_definition[definition]
        if self.columns and not len(self.columns) % _COLUMNS_AT_ONCE:
            self._earliest_step = 1 + max(column.step for column in self.columns)
        step = max([self._earliest_step, *(column.step + 1 for column in written.columns)])
        if expression.reads_table:
            step = 0
        for column in written.columns:
            column.last_step = max(column.last_step, step)
        column = _Column(f"v{len(self.columns)}", definition, step, step)
        self.columns.append(column)
        self._by_definition[definition] = column
        return column
