"""An experiment-tracking workbench for tabular machine learning.

The names in `__all__` are public, and each is imported when it is first used.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "trialbook.api": [
        "app",
        "check",
        "compare",
        "diff",
        "evaluate",
        "export",
        "forecast",
        "load_table",
        "predict",
        "promote",
        "rerun",
        "retrain",
        "runs",
        "search",
        "train",
    ],
    "trialbook.auto": ["AutoClassifier", "AutoRegressor"],
    "trialbook.families.estimators": ["GradientDescentClassifier", "OneVsOne", "OneVsRest"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'trialbook' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
