"""What a model relies on: by shuffling columns, by a booster's gain, and by words."""

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.permutation import Permutations
from trialbook.reporting.plots.bars import MOST_BARS, bars, only_first
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.heatmap import heatmap
from trialbook.reporting.plots.lettering import class_name
from trialbook.reporting.plots.style import MAIN, SECOND
from trialbook.reporting.wording.phrases import counted
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric

_LONG_NAMES = 2.3  # inches, since a log's features are named by phrases
_NEGLIGIBLE = 1e-3  # of the greatest rise; a smaller one is written as 0


def permutation_picture(evaluated: EvaluatedModel, found: Permutations) -> Chart:
    rises = found.rises
    caption = (
        f"How much worse its {evaluated.task.loss.title} gets when one column is shuffled: the "
        f"mean and standard deviation of {found.shuffles} shuffles of "
        f"{counted(found.rows, 'test row')}. Columns that say the same thing share the credit, or "
        "hide each other."
    )
    if len(rises) < len(evaluated.model.columns):
        caption += f" Only the {len(rises)} most informative columns were shuffled."
    written = rises.where(rises.abs() > _NEGLIGIBLE * rises.max(), 0)
    figures = [_signed(rise) for rise in written]
    panel = bars(
        list(rises.index),
        rises.to_numpy(),
        figures,
        colours=SECOND,
        spreads=found.spreads,
        name_width=_LONG_NAMES,
    )
    return Chart("What the model relies on", caption + only_first(len(rises), "columns"), [panel])


def by_family_picture(rises: pd.DataFrame, loss: Metric) -> Chart:
    caption = f"The rise in each family's test {loss.title} when one column is shuffled."
    caption += only_first(len(rises), "columns")
    first = rises.head(MOST_BARS).set_index("column")
    values = first.to_numpy().clip(0)  # a fall is chance
    title = "What each family relies on"
    return heatmap(title, caption, values, list(first.index), list(first), f"rise in {loss.title}")


def gain_picture(gains: pd.DataFrame) -> Chart:
    caption = (
        "Each feature's share of the training loss that the trees' splits removed. It flatters "
        "features with many distinct values."
    )
    shares = gains["share_of_gain"].to_numpy()
    panel = bars(list(gains["feature"]), shares, [f"{share:.1%}" for share in shares])
    return Chart("Gain importance", caption + only_first(len(gains), "features"), [panel])


def top_words_picture(evaluated: EvaluatedModel, words: pd.DataFrame | None) -> Chart | None:
    """Draw a panel for each column of text, if there is any."""
    if words is None:
        return None
    table = evaluated.table
    what = f"predicted {table.target}"
    if len(table.classes) == 2:
        what = f"probability of {class_name(table, evaluated.test.positive)}"
    elif table.classes:
        what = "probability of the class named"
    panels = []
    for column, own in words.groupby("column", sort=False):
        ordered = own.sort_values("effect", ascending=False)
        effects = ordered["effect"].to_numpy()
        figures = [_signed(effect) for effect in effects]
        if evaluated.task.main_output is None:
            figures = list(map(", ".join, zip(figures, ordered["towards"], strict=True)))
        colours = [MAIN if effect > 0 else SECOND for effect in effects]
        panels.append(
            bars(list(ordered["word"]), effects, figures, colours=colours, heading=column)
        )
    caption = f"The change in the {what} when the text is just that word."
    return Chart("The words that count most", caption, panels)


def _signed(value: float) -> str:
    return f"+{shown(value, 3)}" if value >= 0 else shown(value, 3)
