"""The line atop every page: when it was made, from which files, and which dates were tested."""

import os
from datetime import datetime

from trialbook.data.loading import identify
from trialbook.fitting.dataset import Dataset
from trialbook.lists import joined


def origin_of(dataset: Dataset) -> str:
    further = dataset.settings.further_sources
    files = [identify(file)[0] for file in further if isinstance(file, str | os.PathLike)]
    now = datetime.now().astimezone()
    origin = f"Made on {now:%Y-%m-%d at %H:%M %Z} from {joined([dataset.table.name, *files])}."
    period = dataset.problem.pages.tested_period(dataset)
    return f"{origin} Tested from {period[0]} to {period[1]}." if period else origin
