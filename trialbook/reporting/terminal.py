"""A checked table and a finished run, as text for a terminal."""

from trialbook.fitting.dataset import Dataset
from trialbook.reporting.page import Grid
from trialbook.reporting.pages.opening import at_random
from trialbook.reporting.pages.run import run_opening
from trialbook.reporting.pages.tables import leaderboard_grid, scores_grid, segments_grid
from trialbook.reporting.publication import Publication
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.text import grid, opening_lines, publication_lines
from trialbook.reporting.wording import wording_for, wording_of
from trialbook.reporting.wording.trials import narrow_spans, prospects
from trialbook.rounding import short


def check_lines(dataset: Dataset) -> list[str]:
    table = dataset.table
    columns = [["column", "kind", "missing", "used"]]
    for column in table.columns:
        used = "yes" if column.used else f"no: {column.left_out}"
        columns.append([column.name, column.kind, f"{column.missing:,}", used])
    return [
        f"{table.name}: {len(table):,} rows, {len(table.columns)} columns, target "
        f"{table.target!r} ({table.task})",
        *table.notes,
        f"Split: {dataset.split.description}",
        dataset.split.reason,
        "",
        *grid(wording_for(dataset.task).target_rows(table)),
        "",
        *grid(columns),
    ]


def run_lines(report: RunReport, publication: Publication) -> list[str]:
    """Follow the report's order: the opening's answers, and then the analyst's figures."""
    evaluated = report.evaluated
    table = evaluated.table
    heading = [f"{table.name}, predicting {table.target!r}: {evaluated.split.description}"]
    if not report.later:
        heading.append(evaluated.split.reason)
    paragraphs = [
        [*heading, *table.notes],
        opening_lines(run_opening(report)),
        _table(leaderboard_grid(report)),
        _details(report),
        _table(scores_grid(evaluated)),
        *map(grid, wording_of(evaluated).test_tables()),
        _table(segments_grid(report)),
        publication_lines(publication),
    ]
    lines = []
    for paragraph in filter(None, paragraphs):
        lines += [*paragraph, ""]
    return lines[:-1]


def _details(report: RunReport) -> list[str]:
    evaluated = report.evaluated
    lines = [report.conclusion]
    if report.study:
        lines += [prospects(report.study), *narrow_spans(report.study)]
    lines += [*at_random(evaluated), *wording_of(evaluated).method()]
    lines += [segment.words for segment in report.weak_segments[1:]]  # the opening has the first
    if evaluated.params:
        settings = [f"{name}={short(value)}" for name, value in evaluated.params.items()]
        lines.append(f"{evaluated.family}: {', '.join(settings)}")
    return [line for line in lines if line]


def _table(table: Grid | None) -> list[str]:
    return grid([list(table.headings), *map(list, table.rows)]) if table else []
