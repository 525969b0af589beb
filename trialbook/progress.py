"""Words and progress bars for the person waiting, on standard error."""

import sys
import threading

from tqdm import tqdm


def say(message: str) -> None:
    Progress.write(message, file=sys.stderr)


class Progress(tqdm):
    """A bar that appears only once the work has taken a second, and is sparing in a log file."""

    monitor_interval = 0

    def __init__(self, title: str, unit: str = "step") -> None:
        interval = 0.2 if sys.stderr.isatty() else 2
        super().__init__(
            desc=title, unit=unit, delay=1, mininterval=interval, miniters=0, leave=False
        )

    def at(self, done: int, total: int | None) -> None:
        self.total = total
        self.update(done - self.n)


# tqdm's own lock also guards against other processes, with a semaphore that outlives a kill.
Progress.set_lock(threading.RLock())
