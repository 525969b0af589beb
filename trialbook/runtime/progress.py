"""Words and progress bars for the person waiting, on standard error."""

import sys
import threading

from tqdm import tqdm

_LONG_WAIT = 15  # seconds


def say(message: str) -> None:
    if _is_live():
        Progress.write(message, file=sys.stderr)
    else:
        print(message, file=sys.stderr, flush=True)


def _is_live() -> bool:
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


class Progress(tqdm):
    """A bar that appears once the work has taken a second.

    A log file cannot redraw a line, so it gets whole lines, at longer and longer intervals. A bar
    that `is_minor` is one of many, and gives a log file its first line only after a while.
    """

    monitor_interval = 0

    def __init__(self, title: str, unit: str = "step", is_minor: bool = False) -> None:
        self._redraws = _is_live()
        self.mininterval = 0.2 if self._redraws else 1.0
        delay = _LONG_WAIT if is_minor and not self._redraws else 1
        super().__init__(
            desc=title,
            unit=unit,
            delay=delay,
            mininterval=self.mininterval,
            miniters=0,
            leave=False,
        )

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if self._redraws:
            return super().display(msg, pos)
        if msg is None:
            print(self, file=sys.stderr, flush=True)
            self.mininterval = min(8 * self.mininterval, 60)
        return False

    def at(self, done: int, total: int | None) -> None:
        self.total = total
        self.update(done - self.n)

    def at_share(self, share: float, remark: str) -> None:
        self.bar_format = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        self.set_postfix_str(remark, refresh=False)
        self.at(max(round(100 * share), self.n), 100)


# tqdm's own lock also guards against other processes, with a semaphore that outlives a kill.
Progress.set_lock(threading.RLock())
