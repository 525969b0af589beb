"""A model's results in plain words, for each task."""

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.wording.classes import ClassWording
from trialbook.reporting.wording.forecasts import ForecastWording
from trialbook.reporting.wording.numbers import NumberWording
from trialbook.reporting.wording.wording import Wording
from trialbook.tasks.task import Task

_BY_TASK: dict[str, type[Wording]] = {
    "classification": ClassWording,
    "regression": NumberWording,
    "forecast": ForecastWording,
}


def wording_for(task: Task) -> type[Wording]:
    """Give the class that puts this task's results into words."""
    return _BY_TASK[task.name]


def wording_of(evaluated: EvaluatedModel) -> Wording:
    """Give the words for one model's results."""
    return wording_for(evaluated.task)(evaluated)
