"""What an estimator's `fit` does: a comparison on all the rows, with no test rows and no files."""

import math
import time
import warnings
from dataclasses import replace

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import prepare_dataset
from trialbook.selection.comparison import compare_on_folds, evaluate_chosen
from trialbook.selection.leaderboard import Leaderboard
from trialbook.settings import Settings
from trialbook.tracking.fit_run import publish_fit
from trialbook.tracking.invocation import invoke
from trialbook.tuning.contenders import spaces_to_compare
from trialbook.tuning.deadlines import Deadlines
from trialbook.tuning.runners import quieten_solvers
from trialbook.tuning.session import open_study
from trialbook.verdicts.skill import Skill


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
        comparison = compare_on_folds(session)
        chosen = evaluate_chosen(session, comparison)
    scores = chosen.metrics.items()
    chosen.metrics = {name: value for name, value in scores if not name.startswith("test_")}
    metric = dataset.task.metric.name
    for row in comparison.leaderboard.standings:
        if math.isfinite(row.score):
            chosen.metrics[f"{row.family}.cv_{metric}"] = row.score
    chosen.curves = {}
    return chosen, comparison.leaderboard


def log_comparison(chosen: EvaluatedModel, leaderboard: Leaderboard) -> str:
    """Log the chosen model, and give its run's id."""
    settings = replace(chosen.dataset.settings, plots=False)
    chosen = replace(chosen, dataset=replace(chosen.dataset, settings=settings))
    chosen.skill = Skill(leaderboard.beats_baseline, leads=[])
    with invoke(settings) as call:
        return publish_fit(call, chosen, leaderboard)
