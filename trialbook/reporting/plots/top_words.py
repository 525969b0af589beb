"""The words that move a model's answer most."""

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.plots.bars import MOST_BARS, ranking
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.lettering import class_name
from trialbook.reporting.plots.style import MAIN, SECOND
from trialbook.rounding import shown


def top_words_picture(words: pd.DataFrame, evaluated: EvaluatedModel) -> Chart:
    table = evaluated.table
    several = words["column"].nunique() > 1
    by_class = len(table.classes) > 2
    what = (
        "probability of the class named"
        if by_class
        else f"probability of {class_name(table, table.classes.index(words['towards'][0]))}"
        if table.classes
        else f"predicted {table.target}"
    )
    strongest = words.loc[words["effect"].abs().nlargest(MOST_BARS).index].sort_values(
        "effect", ascending=False
    )
    return ranking(
        "The words that count most" + f" in {words['column'][0]}" * (not several),
        f"The change in the {what} when the text is just that word.",
        [row.word + f" ({row.column})" * several for row in strongest.itertuples()],
        strongest["effect"].to_numpy(),
        [
            f"{'+' * (row.effect > 0)}{shown(row.effect, 3)}{f', {row.towards[:20]}' * by_class}"
            for row in strongest.itertuples()
        ],
        colours=[MAIN if effect > 0 else SECOND for effect in strongest["effect"]],
    )
