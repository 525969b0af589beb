"""`AutoClassifier` and `AutoRegressor`: a whole comparison as one scikit-learn estimator."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import pandas as pd

from trialbook.estimators.base import Classifier, ModelEstimator, Regressor, add_row_values
from trialbook.settings import Settings
from trialbook.tracking.tracker import users_run


@dataclass(eq=False, repr=False, kw_only=True)
class _Auto(ModelEstimator):
    """Each parameter is the option of `compare` of that name, and None stands for its default."""

    seconds: float | None = None
    trials: int | None = None
    families: Any = None
    metric: Any = None
    prefer: str | None = None
    monotone: Any = None
    max_columns: int | None = None
    features: Any = None
    drop: Any = None
    kind: Any = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    gap: Any = None
    split: str | None = None
    folds: int | None = None
    seed: int | None = None
    workers: int | None = None
    device: str | None = None
    experiment: str | None = None

    # Under metadata routing, groups that keep the outer folds apart do so for the inner ones too.
    __metadata_request__fit = {"groups": True}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Compare the families by cross-validation, and fit the best model on all the rows.

        `sample_weight` says how much each row counts. Rows with one value of `groups` share a fold.
        """
        from trialbook.pipeline.plan import Plan, Untracked
        from trialbook.pipeline.searched import FamilyComparison
        from trialbook.pipeline.steps import carry_out
        from trialbook.reporting.wording.leaderboard import conclusion_of, skill_warnings
        from trialbook.tracking.fit_run import publish_fit

        table, labels = self._training_table(X, y)
        options = self.get_params(deep=False) | {"task": self._task, "target": table.columns[-1]}
        if not hasattr(self, "feature_names_in_") and not (self.features or self.drop):
            options["features"] = self._columns  # with no names, none is taken for an identifier
        options |= add_row_values(table, labels, sample_weight, groups)
        settings = replace(Settings.of(options, "compare"), test_size=0, plots=False)
        outcome = carry_out(Plan(table, settings, FamilyComparison()), Untracked())
        chosen = outcome.chosen
        leaderboard = outcome.leaderboard
        assert leaderboard
        self._keep(chosen.model)
        self._learn_labels(chosen.table, labels)
        self.family_ = chosen.family
        self.leaderboard_ = pd.DataFrame(map(asdict, leaderboard.standings))
        self.conclusion_ = conclusion_of(leaderboard, chosen)
        self.warnings_ = [*skill_warnings(leaderboard, chosen), *chosen.dataset.warnings]
        self.run_id_ = None
        self.model_uri_ = None
        if self.experiment is not None or users_run():
            self.run_id_ = publish_fit(chosen, leaderboard)
            self.model_uri_ = f"runs:/{self.run_id_}/model"
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class AutoClassifier(_Auto, Classifier):
    """Compare every family of classifiers in `fit`, and predict with the best or their blend.

    Each parameter is the option of `compare` of that name. No rows are kept for a test, and nothing
    is logged, unless `experiment` is given or an MLflow run is open. After a fit it has `family_`,
    `leaderboard_`, `conclusion_`, `warnings_`, `run_id_` and `model_uri_`.
    """

    positive: Any = None
    cost: Any = None
    threshold: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class AutoRegressor(_Auto, Regressor):
    """Compare every family of regressors in `fit`, and predict with the best or their blend.

    Each parameter is the option of `compare` of that name. No rows are kept for a test, and nothing
    is logged, unless `experiment` is given or an MLflow run is open. After a fit it has `family_`,
    `leaderboard_`, `conclusion_`, `warnings_`, `run_id_` and `model_uri_`.
    """

    quantile: float | None = None
