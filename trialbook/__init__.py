"""An experiment-tracking workbench for tabular machine learning.

The names in `__all__` are public, and each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trialbook.api import (
        check,
        compare,
        diff,
        evaluate,
        load_table,
        predict,
        runs,
        search,
        train,
    )
    from trialbook.families.estimators import GradientDescentClassifier, OneVsOne, OneVsRest

__version__ = "0.1.0"

__all__ = [
    "GradientDescentClassifier",
    "OneVsOne",
    "OneVsRest",
    "check",
    "compare",
    "diff",
    "evaluate",
    "load_table",
    "predict",
    "runs",
    "search",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'trialbook' has no attribute {name!r}")
    module = "trialbook.api" if name.islower() else "trialbook.families.estimators"
    return getattr(import_module(module), name)


def __dir__() -> list[str]:
    return __all__
