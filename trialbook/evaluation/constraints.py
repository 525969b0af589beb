"""What --monotone and --max-columns did to the chosen model, and what they cost."""

import math
from dataclasses import replace
from typing import Any

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.other_questions import refitted_score, score_in_words
from trialbook.features.bounds import Bound, Bounds
from trialbook.fitting.monotone import CHECKED_ROWS, bounds_of, check_monotone
from trialbook.io.cells import listed

_MOST_NAMED = 12


def review_constraints(evaluated: EvaluatedModel, seconds: float = math.inf) -> list[str]:
    """Check that the logged model obeys them, and say so in sentences for its verdict."""
    table = evaluated.table
    dataset = evaluated.dataset
    settings = dataset.settings
    model = evaluated.logged_model
    sentences = []
    if dataset.monotone:
        bounds = bounds_of(table, evaluated.task, evaluated.split.train, dataset.monotone)
        check_monotone(model, table, evaluated.split.train, bounds)
        answer = model.task.output_in_words(model.task.main_output or 0)
        rules = ", and ".join(_rules(bounds, dataset.bound_features))
        checked = min(CHECKED_ROWS, len(evaluated.split.train))
        sentences.append(f"Its {answer} {rules}, as was checked on {checked} rows.")
        sentences += _cost(evaluated, "without that rule", seconds / 2, monotone={})
    if settings.max_columns and settings.max_columns < len(table.features):
        names = [column.name for column in model.columns]
        sentences.append(
            f"It asks for {len(names)} of the {len(table.features):,} columns: "
            f"{listed(names, _MOST_NAMED)}."
        )
        sentences += _cost(evaluated, "with all of them", seconds / 2, max_columns=None)
    return sentences


def _rules(bounds: Bounds, bound_features: dict[str, list[str]]) -> list[str]:
    """Speak of the user's column, where several features are made of one."""
    sources = {feature: name for name, made in bound_features.items() for feature in made}
    by_column = {sources.get(feature, feature): bound for feature, bound in bounds.items()}
    return [_rule(name, bound) for name, bound in by_column.items()]


def _rule(name: str, bound: Bound) -> str:
    move = "falls" if bound.direction > 0 else "rises"
    if bound.levels:
        return f"never {move} as {name} goes from {bound.levels[0]!r} to {bound.levels[1]!r}"
    return f"never {move} as {name} rises"


def _cost(evaluated: EvaluatedModel, freed: str, seconds: float, **lifted: Any) -> list[str]:
    """Fit the same settings with an option lifted, and set that score beside the model's own."""
    dataset = evaluated.dataset
    if not dataset.is_tested:
        return []
    free = replace(dataset, settings=replace(dataset.settings, **lifted))
    metric = evaluated.task.refit_metric
    score = refitted_score(evaluated, [free], seconds)
    if not score:
        return []
    own = score_in_words(metric, metric(evaluated.test))
    sample = f", by a fit on {score.sampled_rows:,} rows" if score.sampled_rows else ""
    return [
        f"Its {metric.title} is {own}; {freed} the same settings give "
        f"{score_in_words(metric, score.value)}{sample}."
    ]
