"""A model's folder → a `Model`, or one line on why not."""

import re
import zipfile
from pathlib import Path
from typing import Any

from trialbook.errors import InputError, one_line
from trialbook.models.model import Model
from trialbook.models.saved import Damaged, load_model

# How Linux and macOS say that a library of the system is missing.
_MISSING_LIBRARY = re.compile(r"([\w.+-]+): cannot open shared object|not loaded: (\S+)")
_SIGNS_OF_DAMAGE = (
    Damaged,
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    OSError,
    zipfile.BadZipFile,
)


def open_model(folder: Path, name: str = "at this path") -> Model:
    try:
        return load_model(folder, _load_estimator)
    except (ImportError, *_SIGNS_OF_DAMAGE) as error:
        raise _refusal(error, name) from None


def _load_estimator(path: Path) -> Any:
    import mlflow.sklearn

    return mlflow.sklearn.load_model(str(path))


def _refusal(error: Exception, name: str) -> InputError:
    if isinstance(error, InputError):
        return error
    library = _MISSING_LIBRARY.search(str(error))
    if library:
        return InputError(
            f"The model {name} needs the system's library {library[1] or library[2]}. Install it. "
            "For OpenMP, run `apt-get install libgomp1`, `dnf install libgomp` or `brew install "
            "libomp`."
        )
    if isinstance(error, ImportError):
        return InputError(
            f"The model {name} needs {error.name}. Install what its requirements.txt lists."
        )
    return InputError(
        f"The model {name} is damaged ({one_line(error)[:200]}). Copy it again, or make it again "
        "with `trialbook rerun`."
    )
