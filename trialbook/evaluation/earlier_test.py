"""What is known of a saved model's own test, for `evaluate` to set later rows beside."""

from typing import NamedTuple

from trialbook.evaluation.evaluated_model import scores_with_intervals
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.prediction_tables import related_rows
from trialbook.tasks.task import Task
from trialbook.verdicts.change import Sample, samples_of


class EarlierTest(NamedTuple):
    scores: dict[str, float]  # under their `test_` keys
    samples: dict[str, Sample]  # by the metrics' names


def earlier_test(known: KnownModel, task: Task) -> EarlierTest:
    scores = known.test_metrics
    stored = known.metadata.get("test_samples", {})
    samples = {name: Sample(**sample) for name, sample in stored.items()}
    if scores and task.metric.name not in samples:
        samples = _samples_of_run(known, task) | samples
    return EarlierTest(scores, _samples_of_intervals(scores, task) | samples)


def unweighted_test(known: KnownModel, task: Task) -> EarlierTest:
    """Score the run's stored predictions again, with every row counting alike."""
    run = known.run
    test = run.test if run else None
    if run and test is None and run.folds is not None:  # an estimator's fit has only its folds
        test = run.folds.drop_duplicates("row")
    if test is None:
        return EarlierTest({}, {})
    predictions = task.read_predictions(test.drop(columns="weight"))
    related = related_rows(test)
    scores = scores_with_intervals(task, predictions, *related)
    return EarlierTest(scores, samples_of(task, predictions, related))


def _samples_of_run(known: KnownModel, task: Task) -> dict[str, Sample]:
    """Measure the run's stored predictions, unless they lack what their errors shared."""
    test = known.run.test if known.run else None
    if test is None or task.independent_rows:
        return {}
    related = related_rows(test)
    by_time = known.scored_by.get("split_plan", {}).get("time") is not None
    if by_time and related.times is None:
        return {}
    return samples_of(task, task.read_predictions(test), related)


def _samples_of_intervals(scores: dict[str, float], task: Task) -> dict[str, Sample]:
    samples = {}
    for name in task.metrics:
        keys = [f"test_{name}{end}" for end in ("", "_low", "_high")]
        if all(key in scores for key in keys):
            samples[name] = Sample.of_interval(*(scores[key] for key in keys))
    return samples
