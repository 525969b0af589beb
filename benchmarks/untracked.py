"""The `trialbook` command with a tracker that does nothing, to time tracking against."""

from concurrent.futures import Future
from contextlib import nullcontext
from typing import Any

from trialbook.cli.main import main
from trialbook.tracking import invocation as call


class NoTracker:
    def send(self, method: str, *args: Any) -> Future:
        future: Future = Future()
        future.set_result(("", []) if method == "log_result" else "")
        return future

    def result(self, future: Future) -> Any:
        return future.result()

    def check(self) -> None:
        pass

    flush = check


if __name__ == "__main__":
    vars(call)["Tracker"] = lambda experiment: nullcontext(NoTracker())
    main()
