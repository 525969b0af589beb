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
_LEAF_ROWS = (10, 100)  # the fewest and the most
_CAPPED_SHARE = 0.01  # of the errors, lest a few wild ones decide the splits
_NO_ANSWERS = (0.0, 1e300)  # a mean and a scale that turn every answer into 0


def choose_decision(held: OutOfFold, context: JobContext) -> tuple[Decision, ErrorModel | None]:
    errors = context.task.errors_to_predict(held)
    if errors is None:
        return context.task.choose_decision(held), None
    model, sizes = _error_model(errors, held, context)
    return context.task.choose_decision(held, sizes), model


def _error_model(
    errors: np.ndarray, held: OutOfFold, context: JobContext
) -> tuple[ErrorModel, np.ndarray]:
    """Fit a forest with large leaves, and give each row's size from one that never saw its error.

    Under --monotone it sees neither the bound columns nor the answer. An interval then keeps its
    width as such a column moves, so both of its ends obey the bound.
    """
    from sklearn.tree import ExtraTreeRegressor

    from trialbook.families.trees import ForestPredictor, tree_grower, tree_seeds

    rows = np.concatenate([held_rows for _, held_rows in context.folds.rows])
    outputs = held.pooled().outputs
    free = [column for column in context.features() if column.name not in context.bounds]
    fitted = subsample(context.split.train, _MOST_ROWS)
    preparation = context.prepare((fitted, rows[:1]), Encoding("native"), free).preparation
    answers = (float(outputs.mean()), float(outputs.std()) or 1.0)
    if context.bounds:
        answers = _NO_ANSWERS
    typical = float(errors.mean()) or 1e-300
    model = ErrorModel(preparation, Constant(np.ones(1)), answers, typical)
    x = model.matrix(context.table.rows.take(rows), outputs)
    y = np.minimum(errors, np.quantile(errors, 1 - _CAPPED_SHARE)) / typical
    fold = held.fold_of_rows
    in_first_pass = fold < held.per_pass
    leaf = int(np.clip(np.sqrt(held.distinct_rows) / 2, *_LEAF_ROWS))

    def forest(chosen: np.ndarray) -> ForestPredictor:
        taken = subsample(np.flatnonzero(chosen), _MOST_ROWS)
        template = ExtraTreeRegressor(min_samples_leaf=leaf)
        grow = tree_grower(template, x[taken], y[taken], None, False, None)
        return ForestPredictor.of([*map(grow, tree_seeds(context.seed, _TREES))], 1, 1.0)

    sizes = np.full(len(rows), typical)
    for number in range(held.per_pass):  # a row's later passes go with its fold in the first
        own = np.isin(rows, rows[fold == number])
        others = in_first_pass & ~own
        if held.forward and number:  # as in use, only earlier errors are known
            others &= fold < number
        sizes[own] = model.as_sizes(forest(others).outputs(x[own]))
    return replace(model, predictor=forest(in_first_pass)), sizes
