"""Fresh virtual environments, made by uv."""

import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from uv import find_uv_bin

_OUR_PACKAGES = Path(sysconfig.get_path("purelib"))


def call(*words):
    """Run a program that sees nothing of the checkout, and give what it printed."""
    unset = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    ended = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def older_python():
    """Give the Python from before our own that `make test` has set aside, or else None."""
    return shutil.which(os.environ.get("OLDER_PYTHON", ""))


def new_environment(folder, python=sys.executable):
    """Make an empty one, and give its Python."""
    call(find_uv_bin(), "venv", "--python", python, folder)
    return folder / "bin" / "python"


def install(python, *words):
    call(find_uv_bin(), "pip", "install", "--python", python, *words)
    _lend_bytecode(python.parents[1] / _OUR_PACKAGES.relative_to(sys.prefix))


def _lend_bytecode(packages):
    """Compiling the libraries would take longer than the tests. Python passes over a compiled file
    whose source is missing, or is not the one that it was made from."""
    for folder, subfolders, _ in os.walk(packages):
        subfolders[:] = [name for name in subfolders if name not in ("tests", "__pycache__")]
        ours = _OUR_PACKAGES / Path(folder).relative_to(packages) / "__pycache__"
        theirs = Path(folder, "__pycache__")
        for file in ours.glob("*.pyc"):
            with suppress(OSError):  # it is there already, or on another disk
                theirs.mkdir(exist_ok=True)
                (theirs / file.name).hardlink_to(file)
