"""A linear model taken apart: each sub-model's weights, and its errors on its own task."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.data.rows import TypedRows
from trialbook.data.split import subsample
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.linear_model import LinearPredictor
from trialbook.features.text import TextEncoder
from trialbook.models.model import Member
from trialbook.tasks.classification.probabilities import log_sigmoid
from trialbook.tasks.classification.seen_classes import SeenClasses

_SCORED_CELLS = 10_000_000  # rows × sub-models
_WRITTEN_LOSSES = 100_000


@dataclass(frozen=True)
class SubModel:
    """A high score stands for the class `favours`. Classes are positions in the table's."""

    favours: int
    opponent: int | None  # None for all the rest
    sides: tuple[str, ...]  # in words; a softmax score has only its own

    @property
    def name(self) -> str:
        return " vs ".join(self.sides)

    def concerns(self, labels: np.ndarray) -> np.ndarray:
        if self.opponent is None:
            return np.ones(len(labels), bool)
        return (labels == self.favours) | (labels == self.opponent)

    def errs(self, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.concerns(labels) & ((scores > 0) != (labels == self.favours))


@dataclass(frozen=True, eq=False)
class LinearParts:
    member: Member
    predictor: LinearPredictor
    sub_models: list[SubModel]

    @classmethod
    def of(cls, evaluated: EvaluatedModel, predictor: LinearPredictor) -> LinearParts:
        (member,) = evaluated.model.members
        classes = evaluated.table.classes
        if not isinstance(member.target, SeenClasses):
            return cls(member, predictor, [SubModel(0, None, (evaluated.table.target,))])
        rest = () if predictor.strategy == "softmax" else ("the rest",)
        sub_models = []
        for one, other in predictor.sub_models:
            favours = member.target.classes[one]
            opponent = None if other is None else member.target.classes[other]
            against = rest if opponent is None else (classes[opponent],)
            sub_models.append(SubModel(favours, opponent, (classes[favours], *against)))
        return cls(member, predictor, sub_models)

    @property
    def separate(self) -> bool:
        """Whether it is made of several binary models, each fitted alone."""
        return self.predictor.strategy != "softmax" and len(self.sub_models) > 1

    @property
    def names(self) -> list[str]:
        return [sub_model.name for sub_model in self.sub_models]

    def scores(self, rows: TypedRows) -> np.ndarray:
        """Give (rows, sub-models) scores."""
        return self.predictor.scores(self.member.preparation.transform(rows))

    @property
    def named(self) -> np.ndarray:
        """The positions of the features but for n-grams, which `top_words` speaks for."""
        encoders = self.member.preparation.encoders
        is_named = [type(encoder) is not TextEncoder for encoder in encoders]
        return np.flatnonzero(np.repeat(is_named, [len(encoder.features) for encoder in encoders]))

    def weights(self) -> pd.DataFrame:
        """Tabulate each sub-model's weights by prepared feature, and its intercept."""
        values = np.vstack([self.predictor.weights.T[self.named], self.predictor.intercepts])
        frame = pd.DataFrame(values, columns=self.names)
        features = self.member.preparation.features
        names = [*(features[at].name for at in self.named), "(intercept)"]
        frame.insert(0, "feature", names, allow_duplicates=True)
        return frame

    def losses(self, by_epoch: np.ndarray) -> pd.DataFrame:
        """Tabulate the losses under the sub-models' names, thinned if they are very many."""
        every = math.ceil(by_epoch.size / _WRITTEN_LOSSES)
        epochs = np.arange(len(by_epoch), 0, -every)[::-1]
        frame = pd.DataFrame(by_epoch[epochs - 1], columns=self.names)
        frame.insert(0, "epoch", epochs)
        return frame

    def errors(self, evaluated: EvaluatedModel) -> pd.DataFrame:
        """Tabulate each sub-model's rows, errors and log loss, in training and in the test."""
        found: dict[str, list] = {"sub_model": self.names}
        for side, all_rows in (("training", evaluated.split.train), ("test", evaluated.split.test)):
            rows = subsample(all_rows, _SCORED_CELLS // len(self.sub_models))
            labels = evaluated.table.labels[rows]
            scores = self.scores(evaluated.table.rows.take(rows))
            for sub_model, score in zip(self.sub_models, scores.T, strict=True):
                own = sub_model.concerns(labels)
                margins = np.where(labels == sub_model.favours, score, -score)[own]
                loss = -log_sigmoid(margins).mean() if own.any() else np.nan
                found.setdefault(f"{side}_rows", []).append(own.sum())
                found.setdefault(f"{side}_errors", []).append(sub_model.errs(labels, score).sum())
                found.setdefault(f"{side}_log_loss", []).append(loss)
        return pd.DataFrame(found)
