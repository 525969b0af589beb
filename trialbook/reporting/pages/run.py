"""A run's whole page, and its summary for a notebook."""

from trialbook.evaluation.evaluated_forecast import EvaluatedForecast
from trialbook.reporting.html import summary_html
from trialbook.reporting.page import Block, Drawn, Grid, Opening, Page, Picture
from trialbook.reporting.pages.forecast import forecast_opening, forecast_sections
from trialbook.reporting.pages.later import later_opening
from trialbook.reporting.pages.opening import opening_of
from trialbook.reporting.pages.sections import Sections
from trialbook.reporting.pages.tables import leaderboard_grid, scores_grid, segments_grid
from trialbook.reporting.publication import Publication
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording import wording_of


def run_opening(report: RunReport, shifts: Picture | None = None) -> Opening:
    if isinstance(report.evaluated, EvaluatedForecast):
        return forecast_opening(report, report.evaluated, Drawn())
    if report.later:
        return later_opening(report.later, report.evaluated, shifts)
    return opening_of(report)


def page_of(report: RunReport, publication: Publication, drawn: Drawn) -> Page:
    note = None if report.within_comparison else report.evaluated.dataset.settings.note
    sections = Sections(report, publication, drawn)
    if isinstance(report.evaluated, EvaluatedForecast):
        opening = forecast_opening(report, report.evaluated, drawn)
        asked = forecast_sections(sections, report.evaluated)
    else:
        opening = run_opening(report, drawn.pictures.get("column_shifts"))
        asked = sections.of_later_rows() if report.later else sections.of_new_model()
    return Page(publication.title, opening, publication.warnings, asked, note)


def notebook_summary(report: RunReport, publication: Publication) -> str:
    blocks: list[Block] = [
        report.conclusion,
        leaderboard_grid(report),
        scores_grid(report.evaluated),
    ]
    if not report.leaderboard:
        tables = wording_of(report.evaluated).test_tables()
        blocks += [Grid(rows[0], rows[1:]) for rows in tables]
    blocks += [segments_grid(report), f"Model: {publication.model_uri}"]
    return summary_html(publication.title, run_opening(report), blocks, publication.warnings)
