"""What only whole processes can show."""

import os
import re
import shlex
import signal
import sys
import time

import psutil

from benchmarks.durability.services import Process, trialbook
from benchmarks.durability.study_audit import Audit
from tests.conftest import ROOT
from tests.durability.quick import COMMAND, search


def test_different_studies_start_together_in_one_new_store(tmp_path):
    flags = (*COMMAND, "--trials", 10, "--study")
    with trialbook(tmp_path, *flags, "a") as one, trialbook(tmp_path, *flags, "b") as other:
        one.succeed()
        other.succeed()
    for name in "ab":
        assert not Audit.of_folder(tmp_path, name).faults(10)
    (source,) = {
        run.data.tags["mlflow.source.name"] for run in Audit.of_folder(tmp_path, "a").runs()
    }
    assert source.endswith("__main__.py")


def survivors(processes):
    """Those that do not end by themselves, which are then killed."""
    deadline = time.monotonic() + 30
    while processes and time.monotonic() < deadline:
        time.sleep(0.1)
        processes = [each for each in processes if is_working(each)]
    for each in processes:
        each.kill()
    return processes


def is_working(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_mlflow_run_stops_on_ctrl_c_and_resumes_and_stops_on_sigterm(folder):
    flags = ("-e", "search_c", "--env-manager", "local", "-P", "trials=9999", "-P", "folds=2")
    command = ("mlflow", "run", ROOT, *flags, "-P", "no_plots=true")
    with Process(folder, *command) as launcher:
        launcher.until(lambda: Audit.of_folder(folder, "").logged())
        children = launcher.children()
        os.killpg(launcher.pid, signal.SIGINT)
        assert launcher.wait()
        assert not survivors(children)
        (words,) = set(re.findall(r"so far .* To resume it: (.*)", launcher.output))
    audit = Audit.of_folder(folder, words.rpartition("study=")[2])
    (run,) = audit.runs("study")
    assert run.info.status == "KILLED"

    finished = audit.finished()
    with Process(folder, *shlex.split(words)) as launcher:
        launcher.until(lambda: audit.logged() > finished)
        children = launcher.children()
        launcher.send(signal.SIGTERM)
        assert not survivors(children)
        assert "The best single trial so far" in launcher.output
    assert [(r.info.run_id, r.info.status) for r in audit.runs("study")] == [
        (run.info.run_id, "KILLED")
    ]
    assert "RUNNING" not in {each.info.status for each in audit.runs()}


def limited(folder, limit, *words):
    with Process(folder, *limit, sys.executable, "-m", "trialbook", *COMMAND, *words) as process:
        assert process.wait() == 2
        assert "Traceback" not in process.output
        return process.output.splitlines()[-1]


def test_a_full_store_and_a_read_only_folder_leave_a_study_that_resumes(audit, tmp_path):
    full = ("prlimit", f"--fsize={(tmp_path / 'mlflow.db').stat().st_size + 30_000}")
    error = limited(tmp_path, full, "--study", "s", "--trials", 500)
    assert re.search(r"mlflow\.db cannot be used: .* has space", error)
    finished = audit.finished()
    assert audit.logged() < finished

    files = [tmp_path, *tmp_path.rglob("*")]
    modes = [file.stat().st_mode for file in files]
    for file, mode in zip(files, modes, strict=True):
        file.chmod(mode & ~0o222)
    not_root = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    try:
        error = limited(tmp_path, not_root, "--study", "s", "--trials", 500)
    finally:
        for file, mode in zip(files, modes, strict=True):
            file.chmod(mode)
    assert "s.journal cannot be written: Permission denied" in error

    search(trials=finished + 2)
    assert not audit.faults(finished + 2)
