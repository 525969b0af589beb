"""The `trialbook` command with a tracker that does nothing, to time tracking against."""

from concurrent.futures import Future
from contextlib import nullcontext
from typing import Any

from trialbook.cli.main import main
from trialbook.tracking import invocation as call
from trialbook.tracking.messages import Logged, LogResult, Message, Opened, OpenRun


class NoTracker:
    def send(self, message: Message) -> Future:
        future: Future = Future()
        replies = {OpenRun: Opened("", "", []), LogResult: Logged("", [])}
        future.set_result(replies.get(type(message)))
        return future

    def result(self, future: Future) -> Any:
        return future.result()

    def check(self) -> None:
        pass

    def backlog_seconds(self) -> float:
        return 0

    flush = check


if __name__ == "__main__":
    vars(call)["Tracker"] = lambda experiment: nullcontext(NoTracker())
    main()
