"""The loader that MLflow calls. A copy goes into each logged model, beside a zip of trialbook.

The zip goes last on the path, so an installed trialbook, which opens every earlier format, is
never shadowed by a model's older copy.
"""

import sys
from pathlib import Path
from typing import Any


def _load_pyfunc(data_path: str) -> Any:
    sys.path.append(str(Path(data_path).parents[1] / "code" / "trialbook.zip"))
    from trialbook.tracking.serving import ServedModel

    return ServedModel(Path(data_path))
