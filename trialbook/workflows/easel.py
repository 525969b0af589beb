"""A second process that draws some of a comparison's pictures, which on a small table take as
long as its trials."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from trialbook.background import Lane, ProcessDied, Sidecar
from trialbook.evaluation.findings import Findings
from trialbook.problems import Notice

_DRAW = "trialbook.plots.gallery:draw"


class Easel:
    def __init__(self) -> None:
        self._lane, self._sidecar = Lane(), Sidecar({"OMP_NUM_THREADS": "1"})
        self._lane.submit(self._sidecar.call, f"{__name__}:get_ready")

    def offer(
        self, findings: Findings, folder: Path, pair: Any
    ) -> Callable[[], list[Notice] | None]:
        """Queue a run's pictures. The function given back waits for their notices; or, if they
        have not been begun, withdraws the offer and gives None."""
        future = self._lane.submit(self._sidecar.call, _DRAW, findings, folder, pair)

        def collect() -> list[Notice] | None:
            if future.cancel() or isinstance(future.exception(), ProcessDied):
                return None
            return future.result()

        return collect

    def close(self) -> None:
        self._lane.close()
        self._sidecar.close()


def get_ready() -> None:
    """Import while the trials run."""
    import trialbook.plots.gallery  # noqa: F401
