"""What is measured of a model for its report alone.

Each measure is worked out once, when a picture first needs it, so that every picture and sentence
has the same figures. Sentences use only what is known already, and so never cost time.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.partial_dependence import Dependence, partial_dependence
from trialbook.inspection.permutation import Permutations, permutation_importance
from trialbook.inspection.plane import Plane, plane_for
from trialbook.inspection.suspects import held_predictions, suspect_rows
from trialbook.inspection.top_words import top_words
from trialbook.tasks.out_of_fold import OutOfFold

# A run that has no folds gets them for its report only if one fit takes no longer than this.
_QUICK_FIT_SECONDS = 1.0


@dataclass(eq=False)
class Insights:
    evaluated: EvaluatedModel

    def knows(self, measure: str) -> bool:
        """Tell whether a measure, named as its attribute is, has been worked out."""
        return measure in vars(self)

    @cached_property
    def plane(self) -> Plane | None:
        return plane_for(self.evaluated)

    @cached_property
    def importance(self) -> Permutations:
        return permutation_importance(self.evaluated)

    @cached_property
    def dependence(self) -> list[Dependence]:
        return partial_dependence(self.evaluated, self.leading_columns)

    @cached_property
    def words(self) -> pd.DataFrame | None:
        return top_words(self.evaluated)

    @cached_property
    def held(self) -> OutOfFold:
        return held_predictions(self.evaluated)

    @cached_property
    def suspects(self) -> pd.DataFrame:
        evaluated = self.evaluated
        is_quick = evaluated.fits and evaluated.metrics["fit_seconds"] <= _QUICK_FIT_SECONDS
        held = evaluated.out_of_fold
        if is_quick:
            with suppress(InputError):  # the table is too small for folds, or a fold's fit failed
                held = self.held
        return suspect_rows(evaluated, held)

    @property
    def leading_columns(self) -> list[str]:
        """The columns by the model's reliance, or until that is known, by the table alone."""
        if self.knows("importance"):
            return list(self.importance.rises.index)
        return rank_features(self.evaluated.table, self.evaluated.split).features
