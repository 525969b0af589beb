"""Permutation importance by the user's own columns."""

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.permutation import Permutations
from trialbook.reporting.plots.bars import MOST_BARS, ranking
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.heatmap import heatmap
from trialbook.reporting.plots.lettering import counted
from trialbook.reporting.plots.style import SECOND


def permutation_picture(evaluated: EvaluatedModel, found: Permutations) -> Chart:
    table = found.table
    caption = (
        "The rise in log loss when one column is shuffled: the mean and standard deviation of "
        f"{found.shuffles} shuffles of {counted(found.rows, 'test row')}. Columns that say the "
        "same thing share the credit, or hide each other."
    )
    if len(table) < len(evaluated.model.columns):
        caption += f" Only the {len(table)} most telling columns were shuffled."
    return ranking(
        f"What {evaluated.family} relies on",
        caption,
        list(table["column"]),
        table["log_loss_rise"].to_numpy(),
        [f"{rise:+.3f}" for rise in table["log_loss_rise"]],
        colours=SECOND,
        spreads=table["log_loss_rise_std"].to_numpy(),
    )


def by_family_picture(rises: pd.DataFrame) -> Chart:
    caption = "The rise in each family's test log loss when one column is shuffled."
    if len(rises) > MOST_BARS:
        caption += f" These are the first {MOST_BARS} of {len(rises):,} columns."
    shown = rises.head(MOST_BARS).set_index("column")
    values = shown.to_numpy().clip(0)  # a fall is chance
    title = "What each family relies on"
    return heatmap(title, caption, values, list(shown.index), list(shown), "rise in log loss")
