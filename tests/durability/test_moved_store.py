"""A working folder that is moved or copied, or opened by another version of MLflow."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import trialbook
from benchmarks.durability import services
from benchmarks.durability.study_audit import Audit
from tests.support.orders import codes, orders
from tests.tracking.cases import assert_same_answers
from trialbook.cli.main import run


def work_in(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")


def test_a_copy_writes_nothing_into_the_original_and_outlives_it(tmp_path, monkeypatch, capsys):
    (old := tmp_path / "old").mkdir()
    work_in(old, monkeypatch)
    orders().to_csv("orders.csv", index=False)
    first = trialbook.train("logistic", "orders.csv", experiment="mine", plots=False)
    files = sorted(old.rglob("*"))

    work_in(shutil.copytree(old, tmp_path / "new"), monkeypatch)
    second = trialbook.train("logistic", "orders.csv", experiment="mine", plots=False)
    assert "store_moved" in codes(second)
    assert sorted(old.rglob("*")) == files

    shutil.rmtree(old)
    assert_same_answers(*(trialbook.predict(each.model_uri, orders()) for each in (first, second)))
    assert trialbook.diff(first, second).verdict == "tied"
    run(["rerun", first.run_id, "--no-plots"])
    assert "This reproduces the metrics" in capsys.readouterr().out


def test_a_new_experiments_artifacts_lie_beside_the_database(store, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    result = trialbook.train("logistic", experiment="new", plots=False)
    assert str(tmp_path / "mlruns") in store.get_run(result.run_id).info.artifact_uri
    assert not list(Path().iterdir())


def test_a_folder_with_an_escape_in_its_name_keeps_its_runs(tmp_path, monkeypatch):
    folder = tmp_path / "Q3%20data"
    folder.mkdir()
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    command = [sys.executable, "-m", "trialbook", "train", "logistic", "--no-plots"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    assert list(tmp_path.iterdir()) == [folder]
    assert len(list(folder.glob("mlruns/**/run.json"))) == 1


def test_a_store_of_a_newer_mlflow_is_named_as_such(empty_store, tmp_path, monkeypatch):
    with closing(sqlite3.connect(shutil.copy(empty_store, tmp_path))) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'f00000000000'")
    work_in(tmp_path, monkeypatch)
    with pytest.raises(ValueError, match="another version of MLflow"):
        trialbook.train("logistic", plots=False)


def test_an_old_file_store_is_named_as_such(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", str(tmp_path / "mlruns"))
    with pytest.raises(ValueError, match="a store of plain files"):
        trialbook.train("logistic", plots=False)


# A run of `train` is open too briefly to be caught from outside, so it is killed from within.
KILLED_BEFORE_THE_RUN_ENDS = """
import os, signal, mlflow, trialbook

mlflow.MlflowClient.set_terminated = lambda *args, **named: os.killpg(0, signal.SIGKILL)
trialbook.train("logistic", plots=False)
"""


def test_a_killed_train_is_ended_by_the_next_command(folder, monkeypatch):
    audit = Audit.of_folder(folder, "")
    with services.Process(folder, sys.executable, "-c", KILLED_BEFORE_THE_RUN_ENDS) as process:
        assert process.wait() == -signal.SIGKILL
    assert [each.info.status for each in audit.runs()] == ["RUNNING"]
    work_in(folder, monkeypatch)
    trialbook.train("logistic", plots=False)
    assert sorted(each.info.status for each in audit.runs()) == ["FINISHED", "KILLED"]
