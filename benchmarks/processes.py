"""Whole processes, timed from outside, each in a folder of its own with no store yet."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from typing import Any

TRIALBOOK = (sys.executable, "-m", "trialbook")


@dataclass(frozen=True)
class Timed:
    seconds: float
    output: str

    @property
    def result(self) -> dict[str, Any]:
        """The JSON object that the process printed last."""
        start = self.output.rfind("\n{") + 1
        return json.loads(self.output[start:])


def timed(*command: object, status: int = 0, timeout: float | None = None) -> Timed:
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    words = [str(word) for word in command]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        done = subprocess.run(
            words, cwd=folder, env=environment, capture_output=True, text=True, timeout=timeout
        )
        seconds = time.perf_counter() - started
    if done.returncode != status:
        raise RuntimeError(f"{' '.join(words)} ended with {done.returncode}:\n{done.stderr}")
    return Timed(seconds, done.stdout)
