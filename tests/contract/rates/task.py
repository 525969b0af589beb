import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tests.contract.rates.sources import YEARS
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.amounts import match_amounts
from trialbook.tasks.regression.metrics import REGRESSION_METRICS
from trialbook.tasks.regression.scaled_target import ScaledTarget
from trialbook.tasks.regression.task import Regression


def records(claims, years):
    return np.rec.fromarrays([claims, years], names=["claims", YEARS]).view(np.ndarray)


def rates_of(labels):
    return labels["claims"] / labels[YEARS]


def squares(answers):
    return answers.labels[YEARS] * (answers.predicted - rates_of(answers.labels)) ** 2


RATE_ERROR = replace(
    REGRESSION_METRICS["mae"],
    name="rate_error",
    title="rate error",
    score=lambda answers: answers.mean(squares(answers)),
    influence=lambda answers: answers.deviations(squares(answers)),
    quantile=None,
    worst=math.inf,
)


@dataclass(frozen=True)
class RateTarget(ScaledTarget):
    def encode(self, labels):
        return super().encode(rates_of(labels))


@dataclass(frozen=True, eq=False, kw_only=True)
class Rates(Regression):
    name = "rates"
    loss = headline = everyday_metric = RATE_ERROR
    target_type = RateTarget

    @cached_property
    def metrics(self):
        return {RATE_ERROR.name: RATE_ERROR}

    @property
    def watched_metrics(self):
        return [RATE_ERROR]

    def match_target(self, grid, target, source):
        claims = match_amounts(grid, target, {}, source)
        years = match_amounts(grid, YEARS, {}, source)
        return replace(claims, labels=records(claims.labels, years.labels))

    def strata(self, labels):
        return super().strata(rates_of(labels))

    def fit_target(self, labels, how, weights=None):
        return RateTarget.fit(rates_of(labels), log=False)

    def suits_logarithm(self, labels):
        return False

    def has_many_zeros(self, labels):
        return False

    def own_labels(self, labels):
        return labels["claims"] if labels.dtype.names else labels

    def mixing_terms(self, labels, outputs):
        return np.sqrt(labels[YEARS]) * (outputs[:, 0] - rates_of(labels))

    def read_predictions(self, frame):
        labels = records(frame["true"], frame[YEARS])
        predicted = frame["prediction"].to_numpy()
        return Predictions(labels, predicted[:, None], predicted)


TASK = Rates
