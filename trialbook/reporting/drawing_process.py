"""A second process that draws some of a comparison's pictures, which on a small table take as
long as its trials."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from trialbook.errors import Notice
from trialbook.reporting.run_report import RunReport
from trialbook.runtime.background import ProcessDied, SerialExecutor, Subprocess

_DRAW = "trialbook.reporting.artifacts:draw"


class DrawingProcess:
    def __init__(self) -> None:
        self._executor, self._subprocess = SerialExecutor(), Subprocess({"OMP_NUM_THREADS": "1"})
        self._executor.submit(self._subprocess.call, f"{__name__}:get_ready")

    def offer(
        self, report: RunReport, folder: Path, pair: Any
    ) -> Callable[[], list[Notice] | None]:
        """Queue a run's pictures. The function given back waits for their notices; or, if they
        have not been begun, withdraws the offer and gives None."""
        future = self._executor.submit(self._subprocess.call, _DRAW, report, folder, pair)

        def collect() -> list[Notice] | None:
            if future.cancel() or isinstance(future.exception(), ProcessDied):
                return None
            return future.result()

        return collect

    def close(self) -> None:
        self._executor.close()
        self._subprocess.close()


def get_ready() -> None:
    """Import while the trials run."""
    import trialbook.reporting.artifacts  # noqa: F401
