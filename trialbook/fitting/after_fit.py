"""What is chosen on a model's out-of-fold predictions: a `Decision`, and a model of its errors."""

from dataclasses import replace

import numpy as np

from trialbook.data.split import subsample
from trialbook.families.baseline import Constant
from trialbook.features.encoder import Encoding
from trialbook.fitting.job_context import JobContext
from trialbook.models.model import ErrorModel
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.task import Decision

_TREES = 30
_MOST_ROWS = 30_000


def choose_decision(held: OutOfFold, context: JobContext) -> tuple[Decision, ErrorModel | None]:
    errors = context.task.errors_to_predict(held)
    if errors is None:
        return context.task.choose_decision(held), None
    model, sizes = _error_model(errors, held, context)
    return context.task.choose_decision(held, sizes), model


def _error_model(
    errors: np.ndarray, held: OutOfFold, context: JobContext
) -> tuple[ErrorModel, np.ndarray]:
    """A forest with large leaves, and each row's size from one that did not see its error."""
    from sklearn.tree import ExtraTreeRegressor

    from trialbook.families.trees import ForestPredictor, tree_grower, tree_seeds

    rows = np.concatenate([each for _, each in context.folds.rows])
    outputs = held.pooled().outputs
    data = context.prepare(
        (subsample(context.split.train, _MOST_ROWS), rows[:1]), Encoding("native")
    )
    answers = (float(outputs.mean()), float(outputs.std()) or 1.0)
    typical = float(errors.mean()) or 1e-300
    model = ErrorModel(data.preparation, Constant(np.ones(1)), answers, typical)
    x = model.matrix(context.table.rows.take(rows), outputs)
    y = np.minimum(errors, np.quantile(errors, 0.99)) / typical
    fold = np.arange(len(held.labels)).repeat([len(each) for each in held.labels])
    first = fold < held.per_pass
    leaf = int(np.clip(np.sqrt(held.distinct_rows) / 2, 10, 100))

    def forest(taken: np.ndarray) -> ForestPredictor:
        taken = subsample(np.flatnonzero(taken), _MOST_ROWS)
        grow = tree_grower(
            ExtraTreeRegressor(min_samples_leaf=leaf), x[taken], y[taken], None, False, None
        )
        return ForestPredictor.of([*map(grow, tree_seeds(context.seed, _TREES))], 1, 1.0)

    sizes = np.full(len(rows), typical)
    for number in range(held.per_pass):  # a row's later passes go with its fold in the first
        own = np.isin(rows, rows[fold == number])
        sizes[own] = model.as_sizes(forest(first & ~own).outputs(x[own]))
    return replace(model, predictor=forest(first)), sizes
