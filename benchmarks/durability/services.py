"""Real processes on loopback: trialbook itself, PostgreSQL, an MLflow server and a Dask cluster."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psutil
import sqlalchemy

HOST = "127.0.0.1"
PASSWORD = "hunter2-secret"
_PATIENCE_SECONDS = 240
# Without the cache, the server would hash the password anew for every request.
_USERS = """[mlflow]
default_permission = READ
database_uri = sqlite:///users.db
admin_username = team
auth_cache_ttl_seconds = 3600
"""


class Process:
    """A command in a folder and a session of its own. Leaving the context kills what is left."""

    def __init__(
        self, folder: Path, *words: object, env: dict[str, str] | None = None, **popen: Any
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._words, self._popen = folder, [str(word) for word in words], popen
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW", "PYTEST"))}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._env = inherited | {"MLFLOW_DISABLE_TELEMETRY": "true", "PATH": path} | (env or {})
        self._log = Path(tempfile.gettempdir(), f"trialbook-{uuid.uuid4().hex}.log")
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._words,
                cwd=self.folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._popen,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def children(self) -> list[psutil.Process]:
        return psutil.Process(self.pid).children(recursive=True) if self.alive else []

    def until(self, condition: Callable[[], object]) -> None:
        """Wait for something that this process is to bring about."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            alive, asked = self.alive, time.monotonic()
            if condition():
                return
            if not alive or time.monotonic() > deadline:
                raise RuntimeError(f"Waited in vain for {' '.join(self._words)}:\n{self.output}")
            time.sleep(0.05 + min(3 * (time.monotonic() - asked), 0.5))  # asking takes CPU too

    def wait(self) -> int:
        return self._process.wait(_PATIENCE_SECONDS)

    def succeed(self) -> None:
        if status := self.wait():
            raise RuntimeError(f"{' '.join(self._words)} ended with {status}:\n{self.output}")

    def send(self, number: int) -> None:
        self._process.send_signal(number)

    def kill(self, with_children: bool = True) -> None:
        children = self.children() if with_children else []
        self.send(signal.SIGKILL)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()
        self._log.unlink()


class Server(Process):
    """`{port}` in its words stands for a free one. It can be killed, and started again."""

    def __init__(self, scheme: str, folder: Path, *words: object, **options: Any) -> None:
        self.port = free_port()
        self.url = f"{scheme}://{HOST}:{self.port}"
        words = tuple(str(word).replace("{port}", str(self.port)) for word in words)
        super().__init__(folder, *words, **options)

    def wait_until_up(self) -> None:
        self.until(self._listens)

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def trialbook(folder: Path, *words: object, **options: Any) -> Process:
    return Process(folder, sys.executable, "-m", "trialbook", *words, **options)


def postgres_programs() -> Path | None:
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(each).parent for each in found if each), None)


@contextmanager
def postgres(*databases: str) -> Iterator[list[str]]:
    """A new server with these databases. Gives their URLs, which hold a password."""
    programs = postgres_programs()
    if not programs:
        raise RuntimeError("PostgreSQL is not installed.")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        flags = ["-D", "data", "-U", "team", "--pwfile=password", "-A", "scram-sha-256", "-N"]
        with Process(folder, programs / "initdb", *flags, "-E", "UTF8", user=user) as creation:
            creation.succeed()
        flags = ["-D", "data", "-h", HOST, "-p", "{port}", "-k", ""]
        with Server("postgresql", folder, programs / "postgres", *flags, user=user) as server:
            server.until(lambda: "ready to accept connections" in server.output)
            url = server.url.replace("://", f"://team:{PASSWORD}@")
            for name in databases:
                execute(f"{url}/postgres", f"CREATE DATABASE {name}")
            yield [f"{url}/{name}" for name in databases]
            server.send(signal.SIGQUIT)  # unlike a kill, it gives back its shared memory
            server.wait()


def with_driver(url: str) -> str:
    """SQLAlchemy's default driver for PostgreSQL is not the one that trialbook installs."""
    return url.replace("postgresql://", "postgresql+psycopg2://")


def execute(url: str, statement: str) -> None:
    engine = sqlalchemy.create_engine(with_driver(url), poolclass=sqlalchemy.NullPool)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(statement)


def mlflow_server(folder: Path, backend: str) -> Server:
    """It keeps artifacts in its own folder, and serves them. `as_user` gives its URL for a user.

    It asks who is calling. The user `team` is its administrator, and all others may read.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "users.ini").write_text(_USERS)
    return Server(
        "http",
        folder,
        *("mlflow", "server", "--host", HOST, "--port", "{port}", "--workers", 1),
        *("--backend-store-uri", with_driver(backend), "--artifacts-destination", "artifacts"),
        *("--app-name", "basic-auth"),
        env={
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_AUTH_CONFIG_PATH": "users.ini",
            "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD,
            "MLFLOW_FLASK_SERVER_SECRET_KEY": uuid.uuid4().hex,
        },
    )


def as_user(server: Server, user: str = "team") -> str:
    return server.url.replace("://", f"://{user}:{PASSWORD}@")


_ON_LOOPBACK = ("--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0")


def dask_scheduler(folder: Path, env: dict[str, str] | None = None) -> Server:
    return Server("tcp", folder, "dask", "scheduler", "--port", "{port}", *_ON_LOOPBACK, env=env)


def dask_worker(folder: Path, scheduler: Server, *flags: object) -> Process:
    own = ("--nthreads", 1, "--local-directory", folder)
    return Process(folder, "dask", "worker", scheduler.url, *_ON_LOOPBACK, *own, *flags)
