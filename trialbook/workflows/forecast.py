"""`forecast`: a comparison on the rows and backtests of some series, and their next steps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from trialbook.evaluation.evaluated_forecast import as_forecast
from trialbook.families.parameters import Params
from trialbook.families.registry import FORECAST_FAMILIES
from trialbook.fitting.series_dataset import series_dataset
from trialbook.io.writing import check_destination, write_table
from trialbook.reporting.forecast_result import ForecastResult
from trialbook.series.files import read_future, refuse_to_overwrite
from trialbook.series.forecasting import check_future, next_steps
from trialbook.series.reading import read_history, with_future
from trialbook.series.rows import make_rows
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tuning.study_store import stored_study
from trialbook.workflows.compare import compare_dataset


def forecast(
    call: Invocation, source: Any, head_start: Mapping[str, Sequence[Params]] | None = None
) -> ForecastResult:
    """`head_start` comes from `retrain`, which needs no future, since it asks for no forecast."""
    stored = stored_study(call.settings, studies_folder())
    settings = stored.settings(call.settings)
    resumed = [name for name in stored.families if name in FORECAST_FAMILIES]
    settings = replace(settings, families=settings.families or resumed)
    output = Path(settings.output) if settings.output else None
    check_destination(output)
    refuse_to_overwrite(output, source, settings.future)
    history, notes, warnings = read_history(source, settings)
    if settings.future is not None:
        future = read_future(settings.future, history.layout, settings.reading)
        history, doubts = with_future(history, future)
        warnings += doubts
    dataset = series_dataset(source, history, settings, notes, warnings)

    targets, doubts = next_steps(history, dataset.design)
    dataset = replace(dataset, warnings=[*dataset.warnings, *doubts])
    coming = None
    if head_start is None or settings.future is not None or not settings.known:
        check_future(history, targets)
        coming = make_rows(history, dataset.design, targets)

    label = "forecast" if head_start is None else "retrain"
    complete = partial(as_forecast, coming=coming)
    compared = compare_dataset(call, dataset, stored, label, head_start, complete)
    result = ForecastResult(**vars(compared), output=str(output) if output else None)
    if output and result.forecast is not None:
        write_table(result.forecast, output)
    return result
