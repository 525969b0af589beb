"""What is known of a saved model's own test, for `evaluate` to set later rows beside."""

from typing import NamedTuple

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import scores_with_intervals
from trialbook.evaluation.prediction_tables import related_rows
from trialbook.fitting.later_data import LaterData
from trialbook.tasks.task import Task
from trialbook.tracking.fetching import FetchedModel
from trialbook.verdicts.change import Sample, samples_of


class EarlierTest(NamedTuple):
    scores: dict[str, float]  # under their `test_` keys
    samples: dict[str, Sample]  # by the metrics' names
    warnings: list[Notice]


def earlier_test(fetched: FetchedModel, task: Task, later: LaterData | None = None) -> EarlierTest:
    """Give its scores as weighted as the later rows are, if there are such."""
    if later and later.settings.weight and not fetched.scored_by.get("weight"):
        return EarlierTest({}, {}, [])
    if later and later.absent_weight:
        return _without_weights(fetched, task, later.absent_weight)
    scores = fetched.test_metrics
    stored = fetched.metadata.get("test_samples", {})
    samples = {name: Sample(**sample) for name, sample in stored.items()}
    if scores and task.metric.name not in samples:
        samples = _samples_of_run(fetched, task) | samples
    return EarlierTest(scores, _samples_of_intervals(scores, task) | samples, [])


def _without_weights(fetched: FetchedModel, task: Task, column: str) -> EarlierTest:
    message = (
        f"The rows lack {column!r}, which weighed the model's test, so all scores here are without "
        "weights. Add it to the table or to --labels."
    )
    warnings = [Notice("weights_absent", column, message)]
    test = fetched.run.test if fetched.run else None
    if test is None:
        return EarlierTest({}, {}, warnings)
    predictions = task.read_predictions(test.drop(columns="weight"))
    related = related_rows(test)
    scores = scores_with_intervals(task, predictions, *related)
    return EarlierTest(scores, samples_of(task, predictions, related), warnings)


def _samples_of_run(fetched: FetchedModel, task: Task) -> dict[str, Sample]:
    """Measure the run's stored predictions, unless they lack an order in time that mattered."""
    test = fetched.run.test if fetched.run else None
    if test is None or fetched.model.forecasting:
        return {}
    related = related_rows(test)
    by_time = fetched.scored_by.get("split_plan", {}).get("time") is not None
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
