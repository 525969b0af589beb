"""A scorecard as its readers see it: how to add it up, its points, and what a total means."""

import numpy as np

from trialbook.data.levels import MISSING_LEVEL
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.points import OTHER_VALUES, Card
from trialbook.io.cells import as_text
from trialbook.reporting.page import Grid
from trialbook.reporting.wording.phrases import percent, quoted

_LONGEST_LIST = 150  # characters of a bin's values
_TOTALS_LISTED = 9
_CHANCES_LISTED = (0.005, 0.995)


def scorecard_blocks(evaluated: EvaluatedModel) -> list[str | Grid]:
    """They are of the model that is handed over. Any other family has none."""
    card = Card.of(evaluated.logged_model)
    if not card:
        return []
    rule = "A row starts with the base points, and adds those of its bin in each column."
    target = card.model.target
    if not card.classes:
        floor = getattr(card.model.decision, "floor", None)
        least = "" if floor is None else f", or {as_text(floor)} if it is less"
        return [f"{rule} The total is the predicted {target}{least}.", _points_grid(card)]
    if len(card.model.task.classes) > 2:
        return [f"{rule} The {target} with most points is the likeliest.", _points_grid(card)]
    return [f"{rule} {_cut_off(card)}", _points_grid(card), _totals_grid(card)]


def _points_grid(card: Card) -> Grid:
    """A category's values that have the same points share a line."""
    table = card.table
    headings = [name for name in table if name.startswith("points")]
    rows = []
    for column, bins in table.groupby("column", sort=False):
        is_value = bins["from"].isna() & (bins["bin"] != MISSING_LEVEL)
        for points, values in bins[is_value].groupby(headings):
            rows.append([column, _listed(values["bin"].tolist()), *map(_signed, points)])
        for words, *points in bins[~is_value][["bin", *headings]].itertuples(index=False):
            rows.append([column, words, *map(_signed, points)])
    return Grid(["column", "bin", *(name.replace("_", " for ", 1) for name in headings)], rows)


def _listed(values: list[str]) -> str:
    lengths = np.cumsum([len(value) + 2 for value in values])
    count = max(int(np.count_nonzero(lengths <= _LONGEST_LIST)), 1)
    if count == len(values):
        return "; ".join(values)
    if OTHER_VALUES in values:
        return OTHER_VALUES
    return f"{'; '.join(values[:count])}; and {len(values) - count:,} more in scorecard.csv"


def _signed(points: float) -> str:
    return f"+{as_text(points)}" if points > 0 else as_text(points)


def _cut_off(card: Card) -> str:
    model = card.model
    totals = card.possible_totals
    is_positive = model.decision.labels(card.outputs_at(totals)) == model.task.positive
    label = quoted(card.classes[0])
    if not is_positive.any():
        return f"More points make {label} likelier, though no total is enough to predict it."
    return f"From a total of {totals[is_positive].min()}, it predicts {label}."


def _totals_grid(card: Card) -> Grid:
    totals = card.possible_totals
    chances = card.outputs_at(totals)[:, card.model.task.positive]
    first, last = chances.searchsorted(_CHANCES_LISTED).clip(max=len(totals) - 1)
    places = np.unique(np.linspace(first, last, _TOTALS_LISTED).round().astype(int))
    rows = [[str(totals[place]), percent(chances[place])] for place in places]
    return Grid(["total", f"chance of {quoted(card.classes[0])}"], rows)
