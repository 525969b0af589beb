"""A forecast's page: the history, the forecast and its band, and how far off the backtests were."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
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
from trialbook.problems.series.times import time_in_words
from trialbook.problems.series.wording import ForecastWording
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.page import (
    Answer,
    Block,
    Bullets,
    Commands,
    Drawn,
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
from trialbook.rounding import shown
from trialbook.tasks.task import Task

_MOST_PRINTED = 14  # rows of the forecast
_MOST_LISTED = 15  # rows of a table; the run's files have them all
_HEADINGS = {"mae": "MAE", "mase": "MASE", "baseline_mae": "seasonal naive's MAE"}


class SeriesPages(Pages):
    example_file = "history.csv"

    def wording(self, task: Task) -> type[ForecastWording]:
        return ForecastWording

    def pictures(self, report: RunReport) -> Iterator[Item]:
        from trialbook.problems.series.pictures import pictures_of

        return pictures_of(report, forecast_of(report.evaluated))

    def opening(self, report: RunReport, drawn: Drawn) -> Opening:
        return _opening(report, forecast_of(report.evaluated), drawn)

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
        forecast = forecast_of(evaluated).forecast_table
        output = evaluated.dataset.settings.output
        if forecast is None:
            return []
        if output:
            return [f"Wrote the forecast's {len(forecast):,} rows to {output}."]
        return _first_rows(forecast)


def _first_rows(forecast: pd.DataFrame) -> list[str]:
    first = forecast.head(_MOST_PRINTED)
    cells = first.astype(str)
    for name in first.filter(like="prediction").select_dtypes(float):
        cells[name] = first[name].map(shown)
    lines = ["", *grid([list(cells.columns), *cells.fillna("").to_numpy().tolist()])]
    if len(first) < len(forecast):
        lines.append(f"--output writes all {len(forecast):,} rows, as the run has them.")
    return lines


def _opening(report: RunReport, evaluated: EvaluatedForecast, drawn: Drawn) -> Opening:
    wording = ForecastWording(evaluated)
    if report.later:
        opening = later_opening(report.later, evaluated)
        answers = [answer for answer in opening.answers if answer.key != "moves"]
        return replace(opening, answers=answers)
    headline, tone = _headline(report, evaluated)
    answers = [
        Answer("what", "What is forecast?", wording.prediction(), [drawn.pictures.get("forecast")]),
        Answer("quality", "How far off was it?", wording.quality()),
        Answer("failures", "Where does it fail?", wording.mistakes()),
        Answer("next", "What next?", [*model_to_use(report), *_advice(evaluated)]),
    ]
    return Opening(headline, tone, answers)


def _sections(sections: Sections, evaluated: EvaluatedForecast) -> list[Section]:
    pictures = sections.drawn.pictures
    backtest = evaluated.backtest
    by_series = None
    if len(backtest.by_series) > 1:
        by_series = _scores_by("series", backtest.by_series.head(_MOST_LISTED))
    spaced = backtest.by_step[:: math.ceil(len(backtest.by_step) / _MOST_LISTED)]
    scores: list[Block] = [
        f"The scores are of {evaluated.split.description}.  {evaluated.split.reason}",
        pictures.get("backtests"),
        scores_grid(evaluated),
        meanings_of_scores(evaluated),
        f"Seasonal naive, which is {evaluated.dataset.design.baseline_words}, has a MASE of "
        f"{shown(evaluated.metrics['baseline_mase'], 3)} on the same steps.",
    ]
    errors: list[Block] = [
        pictures.get("error_by_step"),
        _scores_by("steps_ahead", spaced),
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


def _headline(report: RunReport, evaluated: EvaluatedForecast) -> tuple[str, Tone]:
    baseline = evaluated.dataset.design.baseline_words
    target = evaluated.table.target
    if evaluated.family == BASELINE:
        if report.within_comparison:
            return f"This forecasts {target} by {baseline}.", "caution"
        return f"Nothing forecast {target} better than {baseline}, so that is the model.", "caution"
    scores = evaluated.metrics
    leads = all(scores[f"test_{name}"] < scores[f"baseline_{name}"] for name in ("mase", "mae"))
    if not evaluated.skill.is_shown:
        return f"This forecast of {target} is not shown to be better than {baseline}.", "caution"
    headline = f"This forecast of {target} is better than {baseline}"
    if not leads:
        return f"{headline} over all its tests, but was not in the latest ones.", "caution"
    return f"{headline}.", "good"


def _advice(evaluated: EvaluatedForecast) -> list[str]:
    advice = ["Forecast again as new values arrive, and score the model on them from time to time."]
    if evaluated.test.sizes is None:
        advice.append("To plan for the worst case, ask for a range with --coverage 0.9.")
    return advice


def _scores_by(name: str, scores: pd.DataFrame) -> Grid:
    rows = [
        [str(row[name]), *(shown(row[key], 3) for key in _HEADINGS)]
        for row in scores.to_dict("records")
    ]
    return Grid([name.replace("_", " "), *_HEADINGS.values()], rows)


def _columns(evaluated: EvaluatedForecast) -> Section:
    layout = evaluated.dataset.design.layout
    roles = {
        "Fixed for each series": (*layout.series, *layout.attributes),
        "Known ahead": layout.known,
        "Used only as they stood when a forecast was made": layout.observed,
    }
    facts = [*evaluated.table.notes]
    for role, columns in roles.items():
        if columns:
            facts.append(f"{role}: {joined([column.name for column in columns])}.")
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
