"""A model's results in plain words."""

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.fitting.dataset import Dataset
from trialbook.reporting.wording.wording import Wording


def wording_for(dataset: Dataset) -> type[Wording]:
    """Give the class that puts the results on this dataset into words."""
    return dataset.problem.pages.wording(dataset.task)


def wording_of(evaluated: EvaluatedModel) -> Wording:
    """Give the words for one model's results."""
    return wording_for(evaluated.dataset)(evaluated)
