"""A forecast's page: the history, the forecast and its band, and how far off the backtests were."""

import math
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.registry import BASELINE
from trialbook.fitting.dataset import Dataset
from trialbook.lists import joined
from trialbook.problems.interface import Pages
from trialbook.problems.series.dataset import SeriesDataset
from trialbook.problems.series.evaluated import EvaluatedForecast, forecast_of
from trialbook.problems.series.files import PARTS_FILE
from trialbook.problems.series.times import time_in_words
from trialbook.problems.series.views import explorer_of
from trialbook.problems.series.wording import ForecastWording, lean_in_words
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.page import (
    Answer,
    Block,
    Bullets,
    Commands,
    Drawn,
    Explorer,
    Grid,
    Opening,
    Section,
    Tone,
)
from trialbook.reporting.pages.later import later_opening
from trialbook.reporting.pages.opening import model_to_use
from trialbook.reporting.pages.sections import Sections
from trialbook.reporting.pages.tables import meanings_of_scores, scores_grid
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.text import grid
from trialbook.reporting.wording.phrases import counted, percent
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric
from trialbook.tasks.task import Task

_MOST_PRINTED = 14  # rows of the forecast, and of its totals
_MOST_LISTED = 15  # rows of a table; the run's files have them all


class SeriesPages(Pages):
    tells_moves = False

    def example_files(self, dataset: Dataset, of_table: str = "") -> str:
        return "history.csv"

    def wording(self, task: Task) -> type[ForecastWording]:
        return ForecastWording

    def pictures(self, report: RunReport) -> Iterator[Item]:
        from trialbook.problems.series.pictures import pictures_of

        return pictures_of(report, forecast_of(report.evaluated))

    def opening(self, report: RunReport, drawn: Drawn) -> Opening:
        return _opening(report, forecast_of(report.evaluated), drawn)

    def explorer(self, report: RunReport, drawn: Drawn) -> Explorer | None:
        evaluated = forecast_of(report.evaluated)
        if not (evaluated.is_chosen and evaluated.dataset.settings.plots):
            return None
        return explorer_of(evaluated, with_parts=PARTS_FILE in drawn.tables)

    def sections(self, shared: Sections) -> list[Section]:
        return _sections(shared, forecast_of(shared.report.evaluated))

    def tested_period(self, dataset: Dataset) -> list[str]:
        assert isinstance(dataset, SeriesDataset)
        steps = dataset.rows.targets.times[dataset.split.test]
        ends = dataset.history.times(steps[[steps.argmin(), steps.argmax()]])
        return [time_in_words(end) for end in ends]

    def files(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        forecast = forecast_of(evaluated)
        if not (evaluated.is_chosen and forecast.coming):
            return {}
        return {"forecast.csv": forecast.forecast_table, "totals.csv": forecast.totals_table}

    def suspect_rows(self, report: RunReport) -> pd.DataFrame:
        raise InputError("A forecast has no suspect_rows. Its errors are in test_predictions.")

    def result_tables(self, evaluated: EvaluatedModel) -> dict[str, pd.DataFrame | None]:
        forecast = forecast_of(evaluated)
        return {
            "forecast": forecast.forecast_table,
            "totals": forecast.totals_table,
            "by_step": forecast.backtest.by_step,
            "by_series": forecast.backtest.by_series,
        }

    def result_fields(self, evaluated: EvaluatedModel) -> dict[str, Any]:
        output = evaluated.dataset.settings.output
        return {"output": str(output) if output else None}

    def last_lines(self, evaluated: EvaluatedModel) -> list[str]:
        forecast = forecast_of(evaluated)
        settings = evaluated.dataset.settings
        if forecast.forecast_table is None or forecast.totals_table is None:
            return []
        lines = _printed(forecast.forecast_table, "forecast", "--output", settings.output)
        if settings.totals or forecast.dataset.design.layout.series:
            lines += _printed(forecast.totals_table, "totals", "--totals", settings.totals)
        return lines


def _printed(table: pd.DataFrame, name: str, flag: str, file: Any) -> list[str]:
    """Give a table's first rows, unless it went to a file."""
    if file:
        return [f"Wrote {counted(len(table), 'row')} of the {name} to {file}."]
    first = table.head(_MOST_PRINTED)
    cells = first.astype(str)
    for column in first.filter(like="prediction").select_dtypes(float):
        cells[column] = first[column].map(shown)
    rows = [list(cells.columns), *cells.fillna("(all)").to_numpy().tolist()]
    lines = ["", f"The {name}:", *grid(rows)]
    if len(first) < len(table):
        lines.append(f"{flag} writes all {len(table):,} rows, as the run has them.")
    return lines


def _opening(report: RunReport, evaluated: EvaluatedForecast, drawn: Drawn) -> Opening:
    if report.later:
        return later_opening(report.later, evaluated)
    wording = ForecastWording(evaluated)
    headline, tone = _headline(report, wording)
    makeup = wording.makeup() if PARTS_FILE in drawn.tables else []
    answers = [
        Answer("what", "What is forecast?", [*wording.prediction(), *makeup]),
        Answer("quality", "How far off was it?", [*wording.quality(), *evaluated.findings]),
        Answer("failures", "Where does it fail?", wording.mistakes()),
        Answer("next", "What next?", [*model_to_use(report), *_advice(wording)]),
    ]
    return Opening(headline, tone, answers)


def _sections(sections: Sections, evaluated: EvaluatedForecast) -> list[Section]:
    pictures = sections.drawn.pictures
    backtest = evaluated.backtest
    loss = evaluated.task.loss
    by_series = None
    if len(backtest.by_series) > 1:
        by_series = _scores_by("series", backtest.by_series.head(_MOST_LISTED), loss)
    spaced = backtest.by_step[:: math.ceil(len(backtest.by_step) / _MOST_LISTED)]
    scores: list[Block] = [
        f"The scores are of {evaluated.split.description}.  {evaluated.split.reason}",
        pictures.get("backtests"),
        scores_grid(evaluated),
        meanings_of_scores(evaluated),
        f"Seasonal naive, which is {evaluated.dataset.design.baseline_words}, scores "
        f"{shown(loss(evaluated.baseline), 3)} on {loss.title} over the same steps.",
    ]
    errors: list[Block] = [
        pictures.get("error_by_step"),
        _scores_by("steps_ahead", spaced, loss),
        by_series and "These series have the largest errors.",
        by_series,
    ]
    found = [
        Section("scores", "How did the backtests go?", scores),
        Section("mistakes", "How large are the errors, by steps ahead and by series?", errors),
    ]
    if sections.report.later:
        return found
    return [*found, sections.choice(), _columns(evaluated), _use(sections, evaluated)]


def _headline(report: RunReport, wording: ForecastWording) -> tuple[str, Tone]:
    evaluated = wording.evaluated
    baseline = wording.rival
    target = evaluated.table.target
    if evaluated.family == BASELINE:
        if report.within_comparison:
            return f"This forecasts {target} by {baseline}.", "caution"
        return f"Nothing forecast {target} better than {baseline}, so that is the model.", "caution"
    if not evaluated.skill.is_shown:
        return f"This forecast of {target} is not shown to be better than {baseline}.", "caution"
    headline = f"This forecast of {target} is better than {baseline}"
    if not wording.leads_by(evaluated.task.loss):
        return f"{headline} over all its tests, but was not in the latest ones.", "caution"
    if caveats := wording.caveats():
        return f"{headline}, but {caveats[0]}.", "caution"
    return f"{headline}.", "good"


def _advice(wording: ForecastWording) -> list[str]:
    evaluated = wording.evaluated
    bias = wording.claims.bias
    of_ranges = wording.claims.of_ranges
    advice = []
    if bias and bias.has_failed and evaluated.dataset.design.medians:
        advice.append("For forecasts that add up, leave out --metric mase.")
    if not of_ranges:
        advice.append(
            "--coverage 0.9 adds the ranges to the files, and --quantile 0.95 a quantity to order."
        )
    elif evaluated.refitted and any(claim.has_failed for claim in of_ranges):
        advice.append(
            "The ranges and quantities given here were adjusted by those tests, and have had no "
            "test since."
        )
    return [*advice, "Forecast again as new values arrive, and score it on them now and then."]


def _scores_by(name: str, scores: pd.DataFrame, loss: Metric) -> Grid:
    """A share is undefined where all true values were 0."""
    columns: dict[str, tuple[str, Callable[[float], str]]] = {
        "error_share": ("error share", percent),
        "bias": ("sum of the forecasts", lean_in_words),
        "coverage": ("within the range", percent),
        "mae": ("MAE", partial(shown, digits=3)),
        loss.name: (loss.title, partial(shown, digits=3)),
        f"baseline_{loss.name}": (f"seasonal naive's {loss.title}", partial(shown, digits=3)),
    }
    cells = {name.replace("_", " "): scores[name].astype(str)}
    for key, (heading, written) in columns.items():
        if key in scores:
            cells[heading] = scores[key].map(written, na_action="ignore").fillna("")
    return Grid(list(cells), pd.DataFrame(cells).to_numpy().tolist())


def _columns(evaluated: EvaluatedForecast) -> Section:
    design = evaluated.backtest.forecasting.design
    layout = design.layout
    roles = {
        "Fixed for each series": (*layout.series, *layout.attributes),
        "Known ahead": layout.known,
        "Used only as they stood when a forecast was made": layout.observed,
    }
    facts = [*evaluated.table.notes]
    for role, columns in roles.items():
        if columns:
            facts.append(f"{role}: {joined([column.name for column in columns])}.")
    if design.holidays:
        facts.append(f"It knows the holidays of {design.holidays}, and the days around them.")
    if design.chronos:
        facts.append(
            f"It uses the pretrained network {design.chronos.name}, in the revision "
            f"{design.chronos.revision}."
        )
    if evaluated.refitted:
        facts.append(
            "The logged model was fitted again on the whole history. The scores are of the model "
            "that had not seen the last periods."
        )
    return Section("data", "What did it learn from?", [Bullets(facts)])


def _use(sections: Sections, evaluated: EvaluatedForecast) -> Section:
    uri = shlex.quote(sections.publication.model_uri)
    future = " --future future.csv" if evaluated.dataset.design.layout.known else ""
    commands = [
        f"trialbook predict {uri} history.csv{future} --output next.xlsx",
        f"trialbook evaluate {uri} history.csv",
        f"trialbook retrain {uri} history.csv",
    ]
    blocks: list[Block] = [
        "Give each command the history up to that day. They forecast the next steps with no new "
        "search, score the model on the steps since its training, and train it again.",
        Commands(commands),
        *sections.origin(),
    ]
    return Section("use", "How is it used again?", blocks)


PAGES = SeriesPages()
