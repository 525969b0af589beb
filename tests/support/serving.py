"""A real `mlflow models serve`, on loopback."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest
import requests


@contextmanager
def served_model(programs, uri, folder):
    """Give a function that posts to it. `programs` is the `bin` of the environment that serves."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = dict(os.environ)
    if not (programs / "trialbook").exists():  # the model is to use its own copy
        environment.pop("PYTHONPATH", None)
    environment["PATH"] = f"{programs}{os.pathsep}{environment['PATH']}"
    words = ["models", "serve", "-m", uri, "-p", str(port), "--env-manager", "local"]
    log = folder / "server.log"
    with log.open("w") as file:
        process = psutil.Popen(
            [programs / "mlflow", *words], env=environment, stdout=file, stderr=subprocess.STDOUT
        )

    def post(body, kind):
        url = f"http://127.0.0.1:{port}/invocations"
        for _ in range(900):
            try:
                return requests.post(
                    url, body.encode(), headers={"Content-Type": kind}, timeout=120
                )
            except requests.ConnectionError:
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
        pytest.fail("the server did not start")

    try:
        yield post
    finally:
        for started in [*process.children(recursive=True), process]:
            started.kill()
        process.wait()
