"""Which of a study's parameters mattered, by Optuna's PED-ANOVA."""

import optuna

from trialbook.tuning.records import StudySummary, TrialRecord

FEWEST_TRIALS = 3


def scored_trials(study: StudySummary) -> list[TrialRecord]:
    """The complete trials, and the pruned ones that have an estimate of their score."""
    return [each for each in study.trials if each.score is not None and abs(each.score) < 1e300]


def parameter_importance(study: StudySummary) -> dict[str, float]:
    """Shares that sum to 1, the largest first; none where the trials are too few or all alike."""
    trials = scored_trials(study)
    if len(trials) < FEWEST_TRIALS or len({trial.score for trial in trials}) < 2:
        return {}
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        copy = optuna.create_study(direction="minimize" if study.metric.sign > 0 else "maximize")
        copy.add_trials(_as_optuna(trial, study) for trial in trials)
        return optuna.importance.get_param_importances(copy)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _as_optuna(trial: TrialRecord, study: StudySummary) -> optuna.trial.FrozenTrial:
    """A value outside its range, left by a study that was resumed with another, is dropped."""
    params = {
        name: value
        for name, value in trial.sampled.items()
        if name in study.distributions and _holds(study.distributions[name], value)
    }
    distributions = {name: study.distributions[name] for name in params}
    return optuna.trial.create_trial(params=params, distributions=distributions, value=trial.score)


def _holds(distribution: optuna.distributions.BaseDistribution, value: object) -> bool:
    try:
        optuna.trial.create_trial(params={"": value}, distributions={"": distribution}, value=0)
    except ValueError:
        return False
    return True
