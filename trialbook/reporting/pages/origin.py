"""The line atop every page: when it was made, from which files, and which dates were tested."""

import os
from datetime import datetime

from trialbook.data.loading import identify
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.series_dataset import SeriesDataset
from trialbook.io.cells import as_text
from trialbook.reporting.wording.phrases import joined
from trialbook.series.times import time_in_words


def origin_of(dataset: Dataset) -> str:
    settings = dataset.settings
    further = [settings.test_data, settings.labels, settings.future]
    files = [identify(file)[0] for file in further if isinstance(file, str | os.PathLike)]
    now = datetime.now().astimezone()
    origin = f"Made on {now:%Y-%m-%d at %H:%M %Z} from {joined([dataset.table.name, *files])}."
    period = _tested_period(dataset)
    return f"{origin} Tested from {period[0]} to {period[1]}." if period else origin


def _tested_period(dataset: Dataset) -> list[str]:
    """Give the first and the last time of the test rows, if they are of a log."""
    split = dataset.split
    if isinstance(dataset, SeriesDataset):
        steps = dataset.rows.targets.times[split.test]
        ends = dataset.history.times(steps[[steps.argmin(), steps.argmax()]])
        return [time_in_words(end) for end in ends]
    if split.times is None or not split.plan.time:
        return []
    dated = split.test[split.times[split.test] >= 0]
    if not len(dated):
        return []
    ends = dated[[split.times[dated].argmin(), split.times[dated].argmax()]]
    cells = dataset.table.frame[list(split.plan.time)].iloc[ends].to_dict("records")
    if len(split.plan.time) == 1:
        return [as_text(value) for row in cells for value in row.values()]
    return [", ".join(f"{name} {as_text(value)}" for name, value in row.items()) for row in cells]
