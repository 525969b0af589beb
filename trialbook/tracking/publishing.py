"""Results → runs: what each kind of run holds, and the order in which it is logged."""

import errno
import hashlib
import json
import math
import platform
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from trialbook.errors import InputError, Notice, one_line
from trialbook.evaluation.prediction_tables import (
    OUT_OF_FOLD_FILE,
    TEST_FILE,
    table_of_folds,
    table_of_test_rows,
)
from trialbook.evaluation.recipe import RECIPE_FILE, recipe_of
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import Dataset
from trialbook.inspection.mistakes import class_report
from trialbook.io.writing import write_table
from trialbook.models.saved import save_model
from trialbook.models.schema import EXAMPLE_FILE, SCHEMA_FILE, example_request, schema_of
from trialbook.reporting.drawing_process import DrawingProcess
from trialbook.reporting.run_report import RunReport
from trialbook.tracking.fetching import fetch_holder
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import run_link, ui_command
from trialbook.tracking.messages import (
    NOTE_TAG,
    TEST_ROWS_TAG,
    CloseRun,
    Logged,
    LogResult,
    LogTrials,
    MoveAlias,
    Opened,
    OpenRun,
    Register,
    RunData,
    SavedModel,
)
from trialbook.tracking.own_estimator import EstimatorSaver
from trialbook.tracking.run_data import (
    kind_tags,
    model_description,
    model_params,
    run_data,
    run_description,
    trial_run,
    warning_tags,
)
from trialbook.tuning.records import TrialRecord
from trialbook.versions import FORMAT, requirement

_SERVING_NEEDS = ("mlflow", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


@dataclass(eq=False)
class _PendingRun:
    """A run on its way to MLflow."""

    name: str
    opened: Future[Opened]
    folder: Path  # for its files
    logged: Future[Logged] | None = None
    drawn_elsewhere: Callable[[], list[Notice] | None] = lambda: None


class Publisher:
    def __init__(self, call: Invocation, dataset: Dataset, scratch: Path) -> None:
        self._call = call
        self._tracker = call.tracker
        self._dataset = dataset
        self._scratch = scratch
        self._runs: dict[str, _PendingRun] = {}
        settings = dataset.settings
        self._common = {
            "target": settings.target,
            "test_size": settings.test_size,
            "seed": settings.seed,
        }

    def open(
        self,
        key: str,
        kind: str,
        name: str,
        parent: str | None = None,
        resumed: bool = False,
        evaluates: str | None = None,
        **own: Any,
    ) -> Future[Opened]:
        table = self._dataset.table
        settings = self._dataset.settings
        tags = (
            {f"trialbook.{name}": value for name, value in own.items()}
            | kind_tags(kind)
            | {"trialbook.target": table.target}
        )
        if not parent:
            name = settings.name or name
            labels = {
                NOTE_TAG: settings.note,
                "trialbook.named": bool(settings.name),
                TEST_ROWS_TAG: kind != "evaluate" and _test_rows(self._dataset),
            }
            tags |= settings.tag | {tag: value for tag, value in labels.items() if value}
        profile = {"num_rows": len(table), "target": table.target, "classes": len(table.classes)}
        source = {
            "name": table.name,
            "digest": table.digest,
            "path": table.path,
            "profile": profile,
        }
        params = {"target": table.target} if kind == "evaluate" else self._common
        opened = self._tracker.send(
            OpenRun(key, name, RunData(params, tags=tags), source, parent, resumed, evaluates)
        )
        self._runs[key] = _PendingRun(name, opened, Path(tempfile.mkdtemp(dir=self._scratch)))
        return opened

    def trials(self, key: str, family: str, records: list[TrialRecord], maybe_logged: bool) -> None:
        runs = [trial_run(family, record, self._dataset.task, self._common) for record in records]
        self._tracker.send(LogTrials(key, runs, maybe_logged))

    def submit(self, key: str, report: RunReport, as_params: bool = True) -> None:
        """Send the model and the numbers. Without `as_params`, the parameters go only into tags."""
        run = self._runs[key]
        report.title = run.name
        model = self._saved(report, run.folder) if report.evaluated.fits else None
        run.logged = self._tracker.send(LogResult(key, run_data(report, as_params), model))

    def draw_elsewhere(self, key: str, report: RunReport, process: DrawingProcess) -> None:
        self._runs[key].drawn_elsewhere = process.offer(report, self._runs[key].folder)

    def finish(
        self, key: str, report: RunReport, seconds: float = math.inf, register: bool = False
    ) -> None:
        """Add the pictures, within `seconds`, and the other files, and end the run."""
        run = self._runs[key]
        settings = self._dataset.settings
        tracker = self._tracker
        if (notices := run.drawn_elsewhere()) is not None:
            report.warnings += notices
        elif settings.plots:
            from trialbook.reporting.artifacts import draw

            report.warnings += draw(report, run.folder, time.monotonic() + seconds)
        _write_results(report, run.folder)
        assert run.logged
        opened = tracker.result(run.opened)
        logged = tracker.result(run.logged)
        report.run_id = opened.run_id
        report.model_uri = logged.model_uri or report.model_uri
        report.command = self._call.command
        report.link = run_link(opened.experiment_id, opened.run_id)
        report.ui_command = ui_command()
        report.warnings += opened.warnings
        if logged.stale:
            message = (
                f"MLflow never changes a logged parameter, so this run's {', '.join(logged.stale)} "
                "still show an earlier winner. Its `best.` tags and its model are the new one's."
            )
            report.warnings.append(Notice("stale_parameters", None, message))
        write_json(run.folder / "warnings.json", [asdict(notice) for notice in report.warnings])
        if settings.plots:
            from trialbook.reporting.html import write_report

            write_report(report, run.folder)
        about_model = model_description(report) if logged.model_uri else None
        if register and settings.register and about_model:
            name, _, alias = settings.register.partition("@")
            version = tracker.call(Register(name, report.model_uri, opened.run_id, about_model))
            while alias and not tracker.call(MoveAlias(alias, version, fetch_holder(name, alias))):
                pass
            report.registered = version.uri
        note = None if report.within_comparison else settings.note
        tracker.send(
            CloseRun(
                key,
                str(run.folder),
                run_description(report.verdict, report.warnings, note),
                model_description=about_model,
            )
        )

    def finish_without_scores(
        self, key: str, conclusion: str, notices: list[Notice], drift: list[Notice]
    ) -> Opened:
        """For later rows that have no labels."""
        run = self._runs[key]
        settings = self._dataset.settings
        for name, each in (("warnings.json", notices), ("drift.json", drift)):
            write_json(run.folder / name, [asdict(notice) for notice in each])
        if settings.plots:
            from trialbook.reporting.html import write_drift_report

            write_drift_report(run.name, conclusion, notices, run.folder)
        self._tracker.send(LogResult(key, RunData(tags=warning_tags(notices)), None))
        self._tracker.send(
            CloseRun(key, str(run.folder), run_description(conclusion, notices, settings.note))
        )
        return self._tracker.result(run.opened)

    def give_up(self, key: str, reason: str) -> None:
        self._tracker.send(CloseRun(key, None, run_description(reason, [], None), "FAILED"))

    def _saved(self, report: RunReport, run_folder: Path) -> SavedModel:
        evaluated = report.evaluated
        saver = EstimatorSaver()
        model = report.evaluated.logged_model
        folder = Path(tempfile.mkdtemp(dir=self._scratch), "model")
        save_model(model, folder, saver)
        for name, describe in ((SCHEMA_FILE, schema_of), (EXAMPLE_FILE, example_request)):
            write_json(run_folder / name, describe(model))
            shutil.copy(run_folder / name, folder.parent)
        report.warnings = [*report.warnings, *saver.warnings]
        libraries = [
            *_SERVING_NEEDS,
            *(
                each
                for member in model.members
                for each in get_family(member.family, model.task.name).requires
            ),
        ]
        needs = list(dict.fromkeys([*map(requirement, libraries), *saver.requirements]))
        settings = evaluated.dataset.settings
        metadata = {
            "trialbook_format": FORMAT,
            "columns": {column.name: column.kind for column in model.columns},
            "classes": list(model.task.classes),
            "family": evaluated.family,
            "test_metrics": {
                name: float(value)
                for name, value in evaluated.metrics.items()
                if name.startswith("test_")
            },
            "scored_by": {
                "metric": recipe_of(evaluated)["settings"]["metric"],
                "group": settings.group,
                "weight": settings.weight,
            },
        }
        identity = [recipe_of(evaluated), report.study and report.study.counts]
        fingerprint = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
        params = model_params(report) | self._common
        return SavedModel(
            str(folder),
            needs,
            json.loads(json.dumps(metadata)),
            fingerprint,
            {name: str(value) for name, value in params.items()},
            {output["name"]: output["type"] for output in schema_of(model)["outputs"]},
            platform.python_version(),
        )


@contextmanager
def publishing(call: Invocation, dataset: Dataset) -> Iterator[Publisher]:
    try:
        with tempfile.TemporaryDirectory(prefix="trialbook-") as scratch:
            yield Publisher(call, dataset, Path(scratch))
            call.tracker.flush()
    except OSError as error:
        no_room = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = (
            "Free some space, or set TMPDIR to a folder that has some"
            if no_room
            else "Mend that, and run it again"
        )
        raise InputError(
            f"The run cannot be saved: {one_line(error)}. {remedy}; a study's finished trials "
            "are kept."
        ) from None


def publish_alone(
    call: Invocation,
    report: RunReport,
    kind: str = "train",
    evaluates: str | None = None,
    **tags: Any,
) -> None:
    """A run with no trials and no other runs beneath it."""
    key = uuid.uuid4().hex
    evaluated = report.evaluated
    with publishing(call, evaluated.dataset) as publisher:
        publisher.open(
            key, kind, f"{evaluated.title} on {evaluated.table.name}", evaluates=evaluates, **tags
        )
        evaluated.label = evaluated.dataset.settings.name or evaluated.label
        publisher.submit(key, report)
        publisher.finish(key, report, register=True)


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) < 100_000:  # indenting is slow, and nobody reads a longer file
        text = json.dumps(value, indent=2, ensure_ascii=False)
    path.write_text(text, "utf-8", errors="replace")


def _write_results(report: RunReport, folder: Path) -> None:
    """The files that a run has with or without pictures."""
    evaluated = report.evaluated
    write_table(table_of_test_rows(evaluated), folder / TEST_FILE)
    if evaluated.task.classes:
        write_json(folder / "classification_report.json", class_report(evaluated))
    if report.drift is not None:
        write_json(folder / "drift.json", [asdict(notice) for notice in report.drift])
        return
    if evaluated.out_of_fold:
        write_table(table_of_folds(evaluated, evaluated.out_of_fold), folder / OUT_OF_FOLD_FILE)
    write_json(folder / RECIPE_FILE, recipe_of(evaluated))


def _test_rows(dataset: Dataset) -> str:
    """The same for the same test rows, whatever columns the table gains or loses."""
    rows = dataset.split.test
    table = dataset.table
    keys = (
        table.row_numbers[rows].tobytes()
        if dataset.ids is None
        else "\0".join(dataset.ids[rows]).encode(errors="replace")
    )
    return hashlib.sha256(
        keys + table.labels[rows].tobytes() + table.target.encode(errors="replace")
    ).hexdigest()[:16]
