"""The version of what trialbook stores, and of the libraries that results depend on."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

import trialbook
from trialbook.errors import InputError

# Of runs, studies and saved models. See docs/formats.md before changing what any of them holds.
FORMAT = 4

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


def has_earlier_rules(format: int, options: Mapping[str, Any]) -> bool:
    """Tell whether a stored run or study would get other scores from the same table today.

    Format 3 changed how cells are read and encoded, and format 4 how --max-columns chooses.
    """
    return format < 3 or (format == 3 and bool(options.get("max_columns")))


def library_versions() -> dict[str, str]:
    installed = {name: _installed(name) for name in _LIBRARIES}
    found = {name: version for name, version in installed.items() if version}
    return {"trialbook": trialbook.__version__} | found


def requirements(libraries: Iterable[str]) -> list[str]:
    """Give the lines of a model's requirements.txt, at the versions that are installed."""
    lines = []
    for library in libraries:
        if library in _LIBRARIES["xgboost"]:
            # Never the small xgboost-cpu: it is not made of every release, and an earlier one
            # cannot read all of a later one's models.
            lines.append(f"xgboost=={library_versions()['xgboost']}")
        else:
            lines.append(f"{library}=={metadata.version(library)}")
    return list(dict.fromkeys(lines))


@cache
def _installed(library: str) -> str | None:
    for distribution in _LIBRARIES[library]:
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(distribution)
    return None
