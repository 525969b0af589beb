"""The version of what trialbook stores, and of the libraries that results depend on."""

from contextlib import suppress
from functools import cache
from importlib import metadata

import trialbook
from trialbook.errors import InputError

# Of runs, studies and saved models. See docs/formats.md before changing what any of them holds.
FORMAT = 3

_LIBRARIES = {
    **{name: [name] for name in ("numpy", "optuna", "pandas", "pyarrow", "scikit-learn", "scipy")},
    **{name: [name] for name in ("catboost", "lightgbm", "mlflow")},
    "xgboost": ["xgboost", "xgboost-cu13", "xgboost-cpu"],
}


def check_format(found: int, what: str) -> None:
    if found > FORMAT:
        raise InputError(
            f"{what} is stored in format {found}, and this trialbook reads up to format {FORMAT}. "
            "Upgrade trialbook."
        )


def library_versions() -> dict[str, str]:
    installed = {name: _installed(name) for name in _LIBRARIES}
    return {"trialbook": trialbook.__version__} | {
        name: each[1] for name, each in installed.items() if each
    }


def requirement(library: str) -> str:
    """For a model's requirements.txt: the distribution that is installed, at its version."""
    return "==".join(_installed(library) or [library])


@cache
def _installed(library: str) -> tuple[str, str] | None:
    for distribution in _LIBRARIES[library]:
        with suppress(metadata.PackageNotFoundError):
            return distribution, metadata.version(distribution)
    return None
