"""Permutation importance by the user's own columns."""

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.permutation import Permutations
from trialbook.reporting.plots.bars import MOST_BARS, ranking
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.heatmap import heatmap
from trialbook.reporting.plots.lettering import counted
from trialbook.reporting.plots.style import SECOND
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric


def permutation_picture(evaluated: EvaluatedModel, found: Permutations) -> Chart:
    table = found.table
    caption = (
        f"How much worse its {evaluated.task.loss.title} gets when one column is shuffled: the "
        f"mean and standard deviation of {found.shuffles} shuffles of "
        f"{counted(found.rows, 'test row')}. Columns that say the same thing share the credit, or "
        "hide each other."
    )
    if len(table) < len(evaluated.model.columns):
        caption += f" Only the {len(table)} most informative columns were shuffled."
    return ranking(
        f"What {evaluated.title} relies on",
        caption,
        list(table["column"]),
        found.rises.to_numpy(),
        [
            f"{'+' * (rise >= 0)}{shown(rise if abs(rise) > 1e-3 * found.rises.max() else 0, 3)}"
            for rise in found.rises
        ],
        colours=SECOND,
        spreads=table.iloc[:, 2].to_numpy(),
    )


def by_family_picture(rises: pd.DataFrame, loss: Metric) -> Chart:
    caption = f"The rise in each family's test {loss.title} when one column is shuffled."
    if len(rises) > MOST_BARS:
        caption += f" These are the first {MOST_BARS} of {len(rises):,} columns."
    first = rises.head(MOST_BARS).set_index("column")
    values = first.to_numpy().clip(0)  # a fall is chance
    title = "What each family relies on"
    return heatmap(title, caption, values, list(first.index), list(first), f"rise in {loss.title}")
