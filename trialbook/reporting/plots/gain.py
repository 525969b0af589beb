"""A booster's gain importance."""

import pandas as pd

from trialbook.reporting.plots.bars import ranking
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import counted


def gain_importance(gains: pd.DataFrame) -> Chart:
    return ranking(
        "Gain importance",
        "Each feature's share of the training loss that the trees' splits removed. It flatters "
        "features with many distinct values.",
        list(gains["feature"]),
        gains["share_of_gain"].to_numpy(),
        [
            f"{row.share_of_gain:.1%}"
            + (f", {counted(row.splits, 'split')}" if "splits" in gains else "")
            for row in gains.itertuples()
        ],
    )
