"""Later rows are a trial of their own, whose effects are worked out from themselves alone."""

import numpy as np

from trialbook.data.rows import TypedRows
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.later_data import LaterData
from trialbook.models.model import Model
from trialbook.problems.table.judging import TableJudging
from trialbook.problems.uplift.training import TrialDataset
from trialbook.tasks.task import Task


class UpliftJudging(TableJudging):
    def dataset(
        self, later: LaterData, model: Model, task: Task, rows: TypedRows, kept: np.ndarray
    ) -> Dataset:
        dataset = super().dataset(later, model, task, rows, kept)
        return TrialDataset.of(dataset) if later.target else dataset


JUDGING = UpliftJudging()
