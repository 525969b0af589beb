"""A source → Table, and further rows read the way that a Table was."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from trialbook.data.conform import ColumnReader, completed, is_optional, locate
from trialbook.data.kinds import type_columns
from trialbook.data.rows import Categories, TypedRows
from trialbook.data.table import Column, LeftOut, Table, Target, given_columns
from trialbook.data.weights import drop_weightless_cells
from trialbook.errors import InputError, choices_for
from trialbook.io.cells import as_text, folded, listed
from trialbook.io.files import absolute
from trialbook.io.formats import Source, read_grid, read_grids
from trialbook.io.grid import Expectation, Grid, positional_names
from trialbook.io.options import ReadOptions
from trialbook.io.urls import database_name, is_database_url, public_url

# A task's ways to read the named column of a grid: afresh, and as in an earlier table.
TargetReader = Callable[[Grid, str, ReadOptions], Target]
TargetMatcher = Callable[[Grid, str, str], Target]


def read_table(
    source: Source | None,
    read_target: TargetReader,
    target: str | None,
    features: Iterable[str] | None,
    drop: Iterable[str] | None,
    options: ReadOptions,
    weight: str | None = None,
    derive: Mapping[str, str] = MappingProxyType({}),
) -> Table:
    """Read a path or a DataFrame; with neither, Iris. The target is the last column by default."""
    name, path = identify(source)
    as_written = {folded(column) for column, kind in options.kind.items() if kind != "number"}
    grid = read_grid(_or_iris(source), options, Expectation(target, categories=as_written))
    header = tuple(grid.names)
    if len(header) < 2:
        raise InputError(
            f"{name} has one column, {listed(header)}, and needs a target and a feature. "
            "If its cells are parted by another character, name that with --separator."
        )
    if target is None:
        target = header[-1]
        grid.notes.append(f"The target is the last column, {target!r}; --target names another.")
    elif target in derive and target not in header:
        raise InputError(
            f"--target {target!r} is a column of --derive, so the columns that it reads would give "
            "it away. Add the target to the table, and --drop those."
        )
    else:
        target = resolve(target, header, "--target")
    names = (*header, *derive)
    requested = _resolve_features(features, names, target, "--features")
    unnamed = [column for column in names if requested and column not in requested]
    left_out = dict.fromkeys(unnamed, LeftOut.NOT_REQUESTED)
    left_out |= dict.fromkeys(_resolve_features(drop, names, target, "--drop"), LeftOut.DROPPED)
    left_out.pop(target, None)
    kinds = {resolve(column, header, "--kind"): kind for column, kind in options.kind.items()}
    options = replace(options, kind=kinds)

    if weight is not None:
        weight = resolve(weight, header, "--weight")
        if weight != target:  # which is refused later, as for every such option
            drop_weightless_cells(grid, weight, options)
    found = read_target(grid, target, options)
    if grid.separator == ";":  # the target may be the only column that shows the decimal mark
        grid.decimal = grid.decimal or found.spelling.get("decimal")
    grid.keep_columns([at for at, column in enumerate(header) if column != target])
    grid.keep_rows(found.known)
    # A column that is left out may still be read by a formula, and so must not be misread.
    frame, columns = type_columns(grid, options, () if derive else left_out)
    if derive:
        from trialbook.data.derived import with_derived

        frame, columns = with_derived(frame, columns, derive, target)
    columns = tuple(
        column.without(left_out[column.name]) if column.name in left_out else column
        for column in columns
    )
    return Table(
        frame=frame,
        columns=columns,
        target=target,
        labels=found.labels[found.known],
        classes=found.classes,
        label_type=found.label_type,
        row_numbers=grid.row_numbers,
        name=name,
        path=path,
        warnings=tuple(grid.warnings),
        notes=tuple(grid.notes),
        header=header,
        requested=requested,
        task=found.task,
        target_spelling=found.spelling,
        reading=options,
    )


def find_column(table: Table, name: str, flag: str) -> Column:
    """Find the column that a flag names, which may not be the target."""
    columns = {column.name: column for column in table.columns}
    found = resolve(name, [*columns, table.target], flag)
    if found == table.target:
        raise InputError(f"{flag} names {found!r}, which is the target. Name another column.")
    return columns[found]


def with_test_rows(
    source: Source,
    table: Table,
    options: ReadOptions,
    match_target: TargetMatcher,
    weight: str | None = None,
) -> Table:
    """Give the table's rows followed by those of a second source, read by the table's kinds."""
    name, path = identify(source)
    if is_database_url(source) and path == table.path:
        raise InputError(
            "--test-data is the table's own database, so the query would give the same rows. Save "
            "the test rows as a file, or split by a column with --time or --group."
        )
    options = options.for_other_file()
    texts = {folded(c.name) for c in table.columns if c.kind != "number"}
    grid = read_grid(source, options, Expectation(table.target, table.header, texts))
    _name_by_position(grid, table.header, table.target, options)
    positions = locate(grid.names, table.header)
    used = {column.name: column for column in given_columns(table.features)}
    needed = [table.target, *(name for name in used if not is_optional(used[name]))]
    absent = [column for column in needed if column not in positions]
    if absent:
        raise InputError(
            f"{name} lacks {listed(absent, 10)}. Test rows need the target and every feature."
        )
    if weight in positions:
        drop_weightless_cells(grid, grid.names[positions[weight]], options)
    found = match_target(grid, grid.names[positions[table.target]], name)
    grid.keep_rows(found.known)
    reader = ColumnReader(grid.row_numbers, grid.spelling, {}, grid.warnings)
    frame = {}
    columns = []
    test_rows = TypedRows({}, len(grid.row_numbers))
    for column in table.columns:
        at = positions.get(column.name)
        cells = pd.Series([None] * len(grid.row_numbers)) if at is None else grid.cells[at]
        try:
            if column.formula:
                added = completed(test_rows, [column])[column.name]
            elif at is None and column.used:
                added = reader.absent(column)
            else:
                added = reader.read(cells, column, column.name in used)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        test_rows.columns[column.name] = added
        trained = table.frame[column.name]
        if isinstance(added, Categories):
            added = added.to_pandas()
            frame[column.name] = union_categoricals([trained, added], sort_categories=True)
        else:
            frame[column.name] = np.concatenate([trained.to_numpy(), added])
        columns.append(replace(column, missing=column.missing + int(pd.isna(added).sum())))
    both = pd.DataFrame(frame, copy=False)
    labels = np.concatenate([table.labels, found.labels[found.known]])
    warnings = [replace(notice, message=f"{name}: {notice.message}") for notice in grid.warnings]
    return replace(
        table,
        frame=both,
        columns=tuple(columns),
        labels=labels,
        row_numbers=np.concatenate([table.row_numbers, grid.row_numbers]),
        warnings=(*table.warnings, *warnings),
        notes=(*table.notes, *(f"{name}: {note}" for note in grid.notes)),
    )


def read_new_rows(
    source: Source,
    options: ReadOptions,
    header: Sequence[str],
    target: str,
    in_pieces: bool = False,
) -> Iterator[Grid]:
    """Read rows for a model whose training table had this header, with each cell as written."""
    expected = Expectation(target, header, verbatim=True, in_pieces=in_pieces)
    for grid in read_grids(_or_iris(source), options, expected):
        _name_by_position(grid, header, target, options)
        yield grid


def frame_of(grid: Grid) -> pd.DataFrame:
    """Give the grid's cells, ready for `conform`."""
    frame = pd.DataFrame(dict(zip(grid.names, grid.cells, strict=True)), copy=False)
    frame.attrs = {"spelling": grid.spelling, "first_row": int(grid.row_numbers[0])}
    if np.ptp(grid.row_numbers) >= len(frame):  # as bytes, which pandas need not copy at each step
        frame.attrs["row_numbers"] = grid.row_numbers.astype(np.int64).tobytes()
    return frame


def _name_by_position(grid: Grid, header: Sequence[str], target: str, options: ReadOptions) -> None:
    """Give a file with no header the training table's names, with or without the target."""
    trained_without = list(header) == positional_names(len(header))
    numbers = [str(at) for at in range(len(grid.names))]
    if grid.typed and not grid.has_header and set(header) - {target} <= set(numbers):
        grid.names = numbers  # a DataFrame's own labels, which training had beside a named target
        return
    numbered = grid.names == numbers  # as pandas exports it
    if grid.has_header and not (numbered and trained_without):
        return
    if not trained_without and options.header is not False:
        raise InputError(
            f"The rows have no header with the training table's names ({listed(header)}). Add "
            "one, or pass --no-header if the columns are in the training table's order."
        )
    if len(grid.names) == len(header):
        grid.names = list(header)
    elif len(grid.names) == len(header) - 1:
        grid.names = [name for name in header if name != target]
    else:
        raise InputError(
            f"The rows have {len(grid.names)} columns and no header, and the training table had "
            f"{len(header)} with its target. Give the same columns, or a header that names them."
        )


def identify(source: Source | None) -> tuple[str, str | None]:
    """Give the table's name, and its absolute path or its URL without a password."""
    if is_database_url(source):
        return database_name(str(source)), public_url(str(source))
    if source is None or (
        isinstance(source, str) and source == "iris" and not os.path.isfile(source)
    ):
        return "iris", None
    if isinstance(source, str | os.PathLike):
        path = absolute(source)
        return path.name, str(path)
    return "DataFrame", None


def _or_iris(source: Source | None) -> Source:
    if source is not None and identify(source) != ("iris", None):
        return source
    from sklearn.datasets import load_iris

    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=iris.feature_names)
    return frame.assign(species=iris.target_names[iris.target])


def resolve(given: object, names: Sequence[str], flag: str) -> str:
    name = as_text(given)
    if name in names:
        return name
    if isinstance(given, int) and f"column_{given + 1}" in names:  # a DataFrame's own label
        return f"column_{given + 1}"
    matches = [known for known in names if folded(known) == folded(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{flag} {name!r} could be {listed(matches)}. Spell it exactly.")
    hint = choices_for(name, names)
    if "column_1" in names and not name.startswith("column"):
        hint = f"No header was found; pass --header if there is one. {hint}"
    raise InputError(f"{flag} {name!r} is not a column of the table. {hint}")


def _resolve_features(
    given: Iterable[str] | None, names: Sequence[str], target: str, flag: str
) -> tuple[str, ...]:
    if given is None:
        return ()
    wanted = [given] if isinstance(given, str) else given
    found = tuple(dict.fromkeys(resolve(name, names, flag) for name in wanted))
    if target in found:
        raise InputError(
            f"{flag} names {target!r}, which is the target. Take it out, or name another --target."
        )
    return found
