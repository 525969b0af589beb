"""One SQL expression of a user's, such as `total / tenure` or `count(*) = 0`.

Its text never enters a query. DuckDB parses it, the tree is checked, and the tree is written out
again. That happens each time, so a model whose stored expression was edited is checked too.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import duckdb

from trialbook.errors import InputError, choices_for
from trialbook.io.cells import folded, listed
from trialbook.sql.engine import connect, reason_of

Node = dict[str, Any]

_REFUSED_PARTS = {
    "SUBQUERY": "a query of its own",
    "WINDOW": "a window over other rows",
    "STAR": "a * that stands for columns",
    "PARAMETER": "a parameter",
    "POSITIONAL_REFERENCE": "a column's position",
    "LAMBDA": "a function of its own",
}
# These give another answer tomorrow, wait, or make several rows of one. DuckDB lists the rest.
_REFUSED_FUNCTIONS = {"now", "today", "ago", "transaction_timestamp", "pg_sleep", "unnest"}
_REFUSED_FUNCTIONS |= {"unlist", "regexp_split_to_table", "generate_subscripts"}
_REFUSED_PREFIXES = ("current_", "get_current_")
_SUMS = ("sum", "fsum", "count_if", "countif")  # SQL leaves these empty where there are no rows


@dataclass(frozen=True)
class Expression:
    text: str
    flag: str  # that it was given to

    @cached_property
    def names(self) -> list[str]:
        """The columns that it reads, as it spells them."""
        nodes = _nodes(self._tree())
        return list(dict.fromkeys(_name(node) for node in nodes if node["class"] == "COLUMN_REF"))

    def check(self) -> None:
        self._tree()

    def columns_among(self, known: Mapping[str, str]) -> dict[str, str]:
        """Give the column that each name stands for. `known` has them by every name they go by."""
        columns = {name: find_name(name, known) for name in self.names}
        for name, column in columns.items():
            if column is None:
                remedy = choices_for(name, known)
                if f'"{name}"' in self.text:
                    remedy += " Text takes single quotes."
                elif any(name in other and not other.isidentifier() for other in known.values()):
                    remedy += " A name with spaces or signs takes double quotes."
                raise self.refusal(f"reads {name!r}, which is no column. {remedy}")
        return {name: column for name, column in columns.items() if column}

    def sql(self, replacements: Mapping[str, str]) -> str:
        """Write it with this SQL for each of its names. A sum over no rows is 0."""

        def rewritten(part: Any) -> Any:
            if isinstance(part, list):
                return [rewritten(item) for item in part]
            if not isinstance(part, dict):
                return part
            if part.get("class") == "COLUMN_REF":
                return _selected(_parsed(replacements[_name(part)]))
            node = {key: rewritten(value) for key, value in part.items()}
            if node.get("function_name", "").lower() not in _SUMS:
                return node
            or_zero = _selected(_parsed("coalesce(NULL, 0)"))
            or_zero["children"][0] = node
            return or_zero

        statement = _parsed("NULL")
        statement["statements"][0]["node"]["select_list"] = [rewritten(self._tree())]
        written = _call("json_deserialize_sql", json.dumps(statement))
        return f"({written.removeprefix('SELECT ')})"

    @contextmanager
    def running(self, remedy: str) -> Iterator[None]:
        """Blame the expression for what goes wrong in a query around it."""
        try:
            yield
        except duckdb.OutOfMemoryException, duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            raise self.refusal(f"cannot be worked out: {reason_of(error)}. {remedy}") from None

    def refusal(self, why: str) -> InputError:
        return InputError(f"{self.flag} {listed([self.text])} {why}")

    def _tree(self) -> Node:
        try:
            duckdb.SQLExpression(self.text)
        except duckdb.Error as error:
            raise self.refusal(
                f"is not one SQL expression: {reason_of(error)}. Correct it; a column whose name "
                "has spaces takes double quotes."
            ) from None
        tree = _selected(_parsed(self.text)) | {"alias": ""}
        for node in _nodes(tree):
            function = node.get("function_name", "").lower()
            if node["class"] in _REFUSED_PARTS:
                part = _REFUSED_PARTS[node["class"]]
                raise self.refusal(f"holds {part}. Give a plain expression of the columns.")
            if function in _refused_functions() or function.startswith(_REFUSED_PREFIXES):
                raise self.refusal(
                    f"calls {function}(), whose answer is not one value that follows from the "
                    "rows. Do without it."
                )
        return tree


def find_name(name: str, known: Mapping[str, str]) -> str | None:
    """Look a name up exactly, or else but for letter case."""
    if name in known:
        return known[name]
    matches = {known[other] for other in known if folded(other) == folded(name)}
    return matches.pop() if len(matches) == 1 else None


def _parsed(expression: str) -> Node:
    return json.loads(_call("json_serialize_sql", f"SELECT {expression}"))


def _selected(statement: Node) -> Node:
    return statement["statements"][0]["node"]["select_list"][0]


def _name(column: Node) -> str:
    return ".".join(column["column_names"])


def _nodes(part: Any) -> Iterator[Node]:
    if isinstance(part, dict):
        if "class" in part:
            yield part
        part = list(part.values())
    if isinstance(part, list):
        for item in part:
            yield from _nodes(item)


@cache
def _call(function: str, text: str) -> str:
    with connect() as connection:
        ((answer,),) = connection.sql(f"SELECT {function}(?)", params=[text]).fetchall()
    return answer


@cache
def _refused_functions() -> set[str]:
    query = "SELECT function_name FROM duckdb_functions() WHERE stability = 'VOLATILE'"
    with connect() as connection:
        return _REFUSED_FUNCTIONS | {name for (name,) in connection.sql(query).fetchall()}
