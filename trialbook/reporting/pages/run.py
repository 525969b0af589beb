"""A run's whole page, and its summary for a notebook."""

from trialbook.reporting.html import summary_html
from trialbook.reporting.page import Block, Drawn, Grid, Opening, Page
from trialbook.reporting.pages.protected import protected_blocks
from trialbook.reporting.pages.scorecard import scorecard_blocks
from trialbook.reporting.pages.sections import Sections
from trialbook.reporting.pages.tables import leaderboard_grid, scores_grid, segments_grid
from trialbook.reporting.publication import Publication
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording import wording_of


def run_opening(report: RunReport) -> Opening:
    """Give the opening without its pictures."""
    return report.pages.opening(report, Drawn())


def page_of(report: RunReport, publication: Publication, drawn: Drawn) -> Page:
    note = None if report.within_comparison else report.evaluated.dataset.settings.note
    opening = report.pages.opening(report, drawn)
    sections = report.pages.sections(Sections(report, publication, drawn))
    explorer = report.pages.explorer(report, drawn)
    return Page(publication.title, opening, publication.warnings, sections, note, explorer=explorer)


def notebook_summary(report: RunReport, publication: Publication) -> str:
    blocks: list[Block] = [
        report.conclusion,
        leaderboard_grid(report),
        scores_grid(report.evaluated),
    ]
    if not report.leaderboard:
        tables = wording_of(report.evaluated).test_tables()
        blocks += [Grid(rows[0], rows[1:]) for rows in tables]
    blocks += [] if report.later else scorecard_blocks(report.evaluated)
    blocks += [segments_grid(report), *protected_blocks(report.protected)]
    blocks += [f"Model: {publication.model_uri}"]
    return summary_html(publication.title, run_opening(report), blocks, publication.warnings)
