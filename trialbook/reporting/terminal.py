"""A checked table and a finished run, as text for a terminal."""

import shlex
from dataclasses import replace

from trialbook.fitting.dataset import Dataset
from trialbook.reporting.page import Grid, Opening
from trialbook.reporting.pages.opening import at_random
from trialbook.reporting.pages.protected import protected_blocks
from trialbook.reporting.pages.run import run_opening
from trialbook.reporting.pages.scorecard import scorecard_blocks
from trialbook.reporting.pages.tables import leaderboard_grid, scores_grid, segments_grid
from trialbook.reporting.publication import Publication
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.text import block_lines, grid, opening_lines, paragraphs, publication_lines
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
        *grid(wording_for(dataset).target_rows(table)),
        "",
        *grid(columns),
    ]


def run_lines(report: RunReport, publication: Publication) -> list[str]:
    """Follow the report's order: the opening's answers, and then the analyst's figures."""
    evaluated = report.evaluated
    return paragraphs(
        _heading(report),
        opening_lines(_opening(report)),
        _details(report),
        _table(scores_grid(evaluated)),
        *map(grid, wording_of(evaluated).test_tables()),
        _table(segments_grid(report)),
        _for_committee(report),
        [*publication_lines(publication), *_last_lines(report)],
    )


def comparison_lines(report: RunReport, publication: Publication) -> list[str]:
    """Give the answer, the leaderboard and the next command. The report has the rest."""
    opening = _opening(report)
    answers = {answer.key: " ".join(answer.sentences) for answer in opening.answered}
    told = [f"  {answers[key]}" for key in ("what", "quality", "scope") if key in answers]
    verdict = report.conclusion
    following = []
    if report.evaluated.skill.is_shown:
        uri = shlex.quote(publication.model_uri)
        table = report.pages.example_files(report.evaluated.dataset)
        following = [f"Next:   trialbook predict {uri} {table} --output predictions.csv"]
    else:
        verdict = ""  # it is the warning `no_skill`
    return paragraphs(
        [*_heading(report), opening.headline, *told],
        [*_table(leaderboard_grid(report)), *filter(None, [verdict])],
        _table(segments_grid(report)),
        _for_committee(report),
        [*publication_lines(publication), *following, *_last_lines(report)],
    )


def _for_committee(report: RunReport) -> list[str]:
    card = [] if report.later else scorecard_blocks(report.evaluated)
    return block_lines([*card, *protected_blocks(report.protected)])


def _last_lines(report: RunReport) -> list[str]:
    return [] if report.later else report.pages.last_lines(report.evaluated)


def _heading(report: RunReport) -> list[str]:
    table = report.evaluated.table
    split = report.evaluated.split
    return [f"{table.name}, predicting {table.target!r}: {split.description}", *table.notes]


def _opening(report: RunReport) -> Opening:
    """In a terminal, the sentence on the split also names the flags that would change it."""
    opening = run_opening(report)
    answers = []
    for answer in opening.answers:
        if answer.key == "scope":
            answer = replace(
                answer, sentences=[report.evaluated.split.reason, *answer.sentences[1:]]
            )
        answers.append(answer)
    return replace(opening, answers=answers)


def _details(report: RunReport) -> list[str]:
    evaluated = report.evaluated
    lines = [] if report.later else [report.conclusion]  # which the opening has told
    if report.study:
        lines += [prospects(report.study), *narrow_spans(report.study)]
    lines += [*at_random(evaluated), *wording_of(evaluated).method()]
    lines += [segment.words for segment in report.weak_segments[1:]]  # the opening has the first
    if evaluated.params:
        settings = [f"{name}={short(value)}" for name, value in evaluated.params.items()]
        lines.append(f"{evaluated.family}: {', '.join(settings)}")
    return [line for line in lines if line]


def _table(table: Grid | None) -> list[str]:
    return block_lines([table]) if table else []
