import shutil
import socket

import pytest

from benchmarks.durability.services import HOST
from benchmarks.durability.study_audit import Audit


@pytest.fixture
def audit(store, tmp_path):
    """Of the study named `s`, in the test's own folder and store."""
    return Audit.of_folder(tmp_path, "s")


@pytest.fixture
def folder(empty_store, tmp_path):
    """A folder with an empty store, for processes to work in."""
    shutil.copy(empty_store, tmp_path)
    return tmp_path


@pytest.fixture
def closed_port():
    """A port of our own on loopback, where nothing listens."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield held.getsockname()[1]
