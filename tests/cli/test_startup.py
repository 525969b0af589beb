"""Help and a mistyped flag are quick because they import none of the heavy libraries."""

import subprocess
import sys

import pytest

from tests.conftest import ROOT

HEAVY = {"matplotlib", "mlflow", "numpy", "optuna", "pandas", "sklearn", "xgboost"}


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("trialbook --help", 0),
        ("trialbook compare --help", 0),
        ("trialbook train gd --tagret x", 2),
        ("trialbook search gd --test-size 7", 2),
        ("train.train_xgboost --help", 0),
    ],
)
def test_nothing_heavy_is_imported(words, status):
    command = [sys.executable, "-X", "importtime", "-m", *words.split()]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert ended.returncode == status
    assert "trialbook.cli.flags" in imported
    assert not imported & HEAVY
