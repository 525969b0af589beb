"""Whole processes, timed from outside, each in a folder of its own with no store yet."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

TRIALBOOK = (sys.executable, "-m", "trialbook")


def store_in(folder: Path) -> str:
    return f"sqlite:///{folder}/mlflow.db"


def in_store(folder: Path, program: tuple = TRIALBOOK) -> tuple:
    return "env", f"MLFLOW_TRACKING_URI={store_in(folder)}", *program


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


def peak_gib(*command: object, folder: str | None = None) -> float:
    """The most memory that a command and its children hold together."""
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen([*map(str, command)], cwd=folder, stdout=log, stderr=log)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                together = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in together))
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode())
    return peak / 2**30
