"""A second process that draws some of a comparison's pictures, which on a small table take as
long as its trials."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from trialbook.errors import Notice
from trialbook.fitting.job_context import JobContext
from trialbook.reporting.run_report import RunReport
from trialbook.runtime.background import ProcessDied, SerialExecutor, Subprocess

_SMALL_CELLS = 20_000


class DrawingProcess:
    def __init__(self) -> None:
        self._executor = SerialExecutor()
        self._subprocess = Subprocess({"OMP_NUM_THREADS": "1"})
        self._executor.submit(self._subprocess.call, f"{__name__}:get_ready")

    def offer(self, report: RunReport, folder: Path) -> Callable[[], list[Notice] | None]:
        """Queue a run's pictures. The function given back waits for their notices; or, if they
        have not been begun, withdraws the offer and gives None."""
        future = self._executor.submit(
            self._subprocess.call, "trialbook.reporting.artifacts:draw", report, folder
        )

        def collect() -> list[Notice] | None:
            if future.cancel() or isinstance(future.exception(), ProcessDied):
                return None
            return future.result()

        return collect

    def close(self) -> None:
        self._executor.close()
        self._subprocess.close()


def drawing_process(
    context: JobContext, wanted: bool
) -> AbstractContextManager[DrawingProcess | None]:
    """It is worth its imports only where the trials leave a core idle, as on a small table."""
    idle = context.table.frame.size < _SMALL_CELLS and context.cores > 1
    return closing(DrawingProcess()) if wanted and idle else nullcontext()


def get_ready() -> None:
    """Import while the trials run."""
    import trialbook.reporting.artifacts  # noqa: F401
