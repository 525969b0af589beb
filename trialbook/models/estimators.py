"""Where format 1 kept these classes. Pickles and saved models from then name this module."""

from trialbook.families.estimators import GradientDescentClassifier, OneVsOne, OneVsRest

__all__ = ["GradientDescentClassifier", "OneVsOne", "OneVsRest"]
