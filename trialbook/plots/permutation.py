"""Permutation importance by the user's own columns."""

import pandas as pd

from trialbook.evaluation.outcome import Outcome
from trialbook.evaluation.permutation import Permutations
from trialbook.plots.bars import MOST_BARS, ranking
from trialbook.plots.heatmap import heatmap
from trialbook.plots.lettering import counted
from trialbook.plots.sheet import Sheet
from trialbook.plots.style import SECOND


def permutation_picture(outcome: Outcome, found: Permutations) -> Sheet:
    table = found.table
    caption = (
        "The rise in log loss when one column is shuffled: the mean and standard deviation of "
        f"{found.shuffles} shuffles of {counted(found.rows, 'test row')}. Columns that say the "
        "same thing share the credit, or hide each other."
    )
    if len(table) < len(outcome.model.columns):
        caption += f" Only the {len(table)} most telling columns were shuffled."
    return ranking(
        f"What {outcome.family} relies on",
        caption,
        list(table["column"]),
        table["log_loss_rise"].to_numpy(),
        [f"{rise:+.3f}" for rise in table["log_loss_rise"]],
        colours=SECOND,
        spreads=table["log_loss_rise_std"].to_numpy(),
    )


def by_family_picture(rises: pd.DataFrame) -> Sheet:
    caption = "The rise in each family's test log loss when one column is shuffled."
    if len(rises) > MOST_BARS:
        caption += f" These are the first {MOST_BARS} of {len(rises):,} columns."
    shown = rises.head(MOST_BARS).set_index("column")
    values = shown.to_numpy().clip(0)  # a fall is chance
    title = "What each family relies on"
    return heatmap(title, caption, values, list(shown.index), list(shown), "rise in log loss")
