"""Break running studies on purpose, and count the trials that are lost, doubled or stuck."""

import random
import signal
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.durability import services
from benchmarks.durability.services import Process, trialbook
from benchmarks.durability.study_audit import Audit

FAULTS = ("lost", "doubled", "stuck")
_SEARCH = ("search", "logistic", "--folds", 2, "--no-plots")
_COMPARE = ("compare", "--families", "logistic", "svm", "--folds", 2, "--no-plots")
_MOMENTS = ("starting", "in the first trials", "while logging", "while publishing")
_KILLS_A_STUDY = 5
_MORE_TRIALS = 20  # that each process is asked for


def kills(folder: Path, count: int, rng: random.Random) -> tuple[Counter[str], Counter[str]]:
    """`kill -9` processes, each resuming the one before, and let the last finish.

    Gives the faults, and how many of the kills left each kind of damage to repair.
    """
    faults, damage = Counter[str](), Counter[str]()
    for place, first in enumerate(range(0, count, _KILLS_A_STUDY)):
        own, (words, families) = folder / str(place), [(_SEARCH, 1), (_COMPARE, 2)][place % 2]
        audit, each = Audit.of_folder(own, "killed"), 0
        command = (*words, "--study", audit.name, "--trials")
        left = min(_KILLS_A_STUDY, count - first)
        while left:
            each = max(each, (audit.finished() + _MORE_TRIALS) // families)
            with trialbook(own, *command, each) as process:
                _wait_for(rng.choice(_MOMENTS), process, audit, each * families, rng)
                process.kill(with_children=rng.random() < 0.5)
                if process.wait() != -signal.SIGKILL:  # it ended first, which is no kill
                    process.succeed()
                    continue
            left -= 1
            finished, runs = audit.finished(), audit.runs()
            damage["a running trial"] += len(audit.trials()) > finished
            damage["a running run"] += any(run.info.status == "RUNNING" for run in runs)
            damage["a trial with no run"] += audit.logged() < finished
        with trialbook(own, *command, each) as process:
            process.succeed()
        faults += audit.faults(each * families)
    return faults, damage


def _wait_for(moment: str, process: Process, audit: Audit, total: int, rng: random.Random) -> None:
    """Start-up takes most of a short study's time, so each stage is aimed at in turn."""
    finished, logged = audit.finished(), audit.logged()
    reached, spread = {
        "starting": (lambda: True, 3),
        "in the first trials": (lambda: audit.finished() > finished, 0.5),
        "while logging": (lambda: audit.logged() > logged, 0.2),
        "while publishing": (lambda: audit.logged() >= total, 0.7),
    }[moment]
    process.until(lambda: reached() or not process.alive)
    time.sleep(rng.uniform(0, spread))


def crowd(folder: Path, count: int, total: int) -> Counter[str]:
    """Processes start together on one new study in one new store, and one of them is killed."""
    audit = Audit.of_folder(folder, "crowd")
    command = (*_SEARCH, "--study", audit.name, "--trials", total)
    with ExitStack() as stack:
        victim, *others = [stack.enter_context(trialbook(folder, *command)) for _ in range(count)]

        def all_at_work() -> bool:
            owners = {each.user_attrs.get("trialbook.owner") for each in audit.trials().values()}
            return len(owners - {None}) == count or audit.finished() >= total // 2

        victim.until(all_at_work)
        victim.kill()
        for process in others:
            process.succeed()
    return audit.faults(total)


def team(folder: Path, audit: Audit, server: services.Server, total: int) -> Counter[str]:
    """On a Dask cluster, the only worker is killed. So is the tracking server, and it starts again
    once a worker that joined late has finished more trials."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(services.dask_scheduler(folder / "scheduler"))
        scheduler.wait_until_up()
        server.wait_until_up()
        command = (*_SEARCH, "--study", audit.name, "--trials", total, "--storage", audit.storage)
        env = {"MLFLOW_TRACKING_URI": audit.tracking_uri}
        driver = trialbook(folder / "driver", *command, "--scheduler", scheduler.url, env=env)
        stack.enter_context(driver)
        driver.until(lambda: audit.runs("study"))
        with services.dask_worker(folder / "first", scheduler, "--no-nanny"):
            driver.until(lambda: audit.finished() >= 3)
        server.kill()
        before = audit.finished()
        late = stack.enter_context(services.dask_worker(folder / "late", scheduler, "--no-nanny"))
        driver.until(lambda: audit.finished() >= before + 5 and "is away" in driver.output)
        late.send(signal.SIGSTOP)  # or the study could end, and tire of waiting for the server
        server.start()
        server.wait_until_up()
        late.send(signal.SIGCONT)
        driver.succeed()
        (folder / "output.txt").write_text(driver.output)
    return audit.faults(total)
