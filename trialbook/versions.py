"""The version of what trialbook stores, and of the libraries that results depend on."""

from contextlib import suppress
from importlib import metadata

import trialbook
from trialbook.errors import InputError

# Of runs, studies and saved models. See docs/formats.md before changing what any of them holds.
FORMAT = 1

_LIBRARIES = {
    **{name: [name] for name in ("numpy", "optuna", "pandas", "pyarrow", "scikit-learn", "scipy")},
    "mlflow": ["mlflow"],
    "xgboost": ["xgboost-cpu", "xgboost-cu13", "xgboost"],
}


def check_format(found: int, what: str) -> None:
    if found > FORMAT:
        raise InputError(
            f"{what} is stored in format {found}, and this trialbook reads up to format {FORMAT}. "
            "Upgrade trialbook."
        )


def library_versions() -> dict[str, str]:
    versions = {"trialbook": trialbook.__version__}
    for name, distributions in _LIBRARIES.items():
        for distribution in distributions:
            with suppress(metadata.PackageNotFoundError):
                versions[name] = metadata.version(distribution)
    return versions
