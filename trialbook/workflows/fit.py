"""What an estimator's `fit` does: a comparison on all the rows, with no test rows and no files."""

import math
import time
import warnings

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import prepare_dataset
from trialbook.reporting.wording import wording_for
from trialbook.selection.comparison import compare_on_folds, evaluate_chosen
from trialbook.selection.leaderboard import Leaderboard
from trialbook.settings import Settings
from trialbook.tracking.invocation import invoke
from trialbook.tracking.publishing import publishing
from trialbook.tuning.contenders import spaces_to_compare
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.runners import quieten_solvers
from trialbook.tuning.session import open_study


def compare_on_all_rows(
    table: pd.DataFrame, settings: Settings
) -> tuple[EvaluatedModel, Leaderboard]:
    """Give the chosen model, whose only scores are cross-validated, and the leaderboard."""
    deadlines = Deadlines(time.monotonic(), settings.seconds or math.inf)
    dataset = prepare_dataset(table, settings, tested=False)
    context = dataset.job_context()
    context.further_fits = 0
    spaces = spaces_to_compare(settings.families or [], dataset.task, context.shape, settings)
    with (
        warnings.catch_warnings(),
        open_study(dataset, context, spaces, True, deadlines, folder=None) as session,
    ):
        quieten_solvers()
        session.run_trials()
        comparison = compare_on_folds(session, wording_for(dataset.task).baseline_words)
        chosen = evaluate_chosen(session, comparison)
    scores = chosen.metrics.items()
    chosen.metrics = {name: value for name, value in scores if not name.startswith("test_")}
    chosen.curves = {}
    return chosen, comparison.leaderboard


def log_comparison(
    chosen: EvaluatedModel, leaderboard: Leaderboard, settings: Settings
) -> tuple[str, str]:
    """Log one run with the model and the leaderboard. Give the run's id and the model's URI."""
    with invoke(settings) as call, publishing(call, chosen.dataset) as publisher:
        return publisher.publish_untested(chosen, leaderboard)
