"""Results → runs: what each kind of run holds, and the order in which it is logged."""

import errno
import hashlib
import math
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from trialbook.data.digest import bytes_of
from trialbook.errors import InputError, Notice, one_line
from trialbook.evaluation.prediction_tables import (
    OUT_OF_FOLD_FILE,
    TEST_FILE,
)
from trialbook.evaluation.recipe import RECIPE_FILE, recipe_of
from trialbook.fitting.dataset import Dataset
from trialbook.inspection.column_tally import ColumnMove
from trialbook.inspection.protected import groups_table
from trialbook.io.writing import write_table
from trialbook.models.saved import EXAMPLE_FILE, SCHEMA_FILE
from trialbook.reporting.artifact_plan import Item, artifact_plan, shifts_plan
from trialbook.reporting.html import write_page
from trialbook.reporting.later_rows import LaterRows
from trialbook.reporting.page import Drawn, Page
from trialbook.reporting.pages.later import later_opening
from trialbook.reporting.pages.origin import origin_of
from trialbook.reporting.pages.promotion import PromotionReport
from trialbook.reporting.pages.protected import protected_section
from trialbook.reporting.pages.run import page_of
from trialbook.reporting.publication import Publication
from trialbook.reporting.run_report import RunReport
from trialbook.tracking.aliases import offer_alias
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import run_link, ui_command
from trialbook.tracking.messages import (
    NOTE_TAG,
    TEST_ROWS_TAG,
    CloseRun,
    Logged,
    LogResult,
    LogTrials,
    Opened,
    OpenRun,
    Register,
    RunData,
    SavedModel,
)
from trialbook.tracking.model_files import saved_model, write_json
from trialbook.tracking.run_data import (
    as_markdown,
    kind_tags,
    model_description,
    run_data,
    run_description,
    trial_run,
    warning_tags,
)
from trialbook.tuning.records import TrialRecord

_SCORING_KINDS = ("evaluate", "promote")  # of run, which split nothing


@dataclass(eq=False)
class _PendingRun:
    """A run on its way to MLflow."""

    name: str
    opened: Future[Opened]
    folder: Path  # for its files
    logged: Future[Logged] | None = None
    warnings: list[Notice] = field(default_factory=list)  # that came of saving its model


class Publisher:
    def __init__(self, call: Invocation, dataset: Dataset, scratch: Path) -> None:
        self._call = call
        self._tracker = call.tracker
        self._dataset = dataset
        self._scratch = scratch
        self._runs: dict[str, _PendingRun] = {}
        settings = dataset.settings
        self._common = {
            "target": dataset.table.target,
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
        tags = {f"trialbook.{tag}": value for tag, value in own.items()}
        tags |= kind_tags(kind) | {"trialbook.target": table.target}
        if not parent:
            name = settings.name or name
            tags |= settings.tag
            if settings.note:
                tags[NOTE_TAG] = settings.note
            if settings.name:
                tags["trialbook.named"] = True
            if kind not in _SCORING_KINDS and self._dataset.is_tested:
                tags[TEST_ROWS_TAG] = _test_rows(self._dataset)
        profile = {"num_rows": len(table), "target": table.target, "classes": len(table.classes)}
        source = {
            "name": table.name,
            "digest": table.digest,
            "path": table.path,
            "profile": profile,
        }
        params = {"target": table.target} if kind in _SCORING_KINDS else self._common
        opened = self._tracker.send(
            OpenRun(key, name, RunData(params, tags=tags), source, parent, resumed, evaluates)
        )
        self._runs[key] = _PendingRun(name, opened, Path(tempfile.mkdtemp(dir=self._scratch)))
        return opened

    def trials(self, key: str, family: str, records: list[TrialRecord], maybe_logged: bool) -> None:
        runs = [trial_run(family, record, self._dataset.task, self._common) for record in records]
        self._tracker.send(LogTrials(key, runs, maybe_logged))

    def submit(
        self, key: str, report: RunReport, as_params: bool = True, model_of: str | None = None
    ) -> None:
        """Send the model and the numbers. Without `as_params`, the parameters go only into tags.

        `model_of` is the key of a run that has logged the same model already.
        """
        run = self._runs[key]
        model = None
        if model_of:
            for name in (SCHEMA_FILE, EXAMPLE_FILE):
                shutil.copy(self._runs[model_of].folder / name, run.folder)
        elif report.evaluated.fits:
            model = self._saved(report, run)
        message = LogResult(key, run_data(report, as_params), model, model_of)
        run.logged = self._tracker.send(message)

    def finish(
        self, key: str, report: RunReport, seconds: float = math.inf, register: bool = False
    ) -> Publication:
        """Add the pictures, within `seconds`, and the other files, and end the run."""
        run = self._runs[key]
        settings = self._dataset.settings
        drawn = Drawn()
        if settings.plots:
            drawn = self.draw(key, artifact_plan(report), seconds)
        self.write_results(key, report)
        assert run.logged
        logged = self._tracker.result(run.logged)
        warnings = [*report.warnings, *run.warnings, *drawn.warnings, *_stale(logged)]
        model_uri = report.later.model_uri if report.later else logged.model_uri
        publication = self.publication(key, warnings, model_uri)
        page = page_of(report, publication, drawn)
        about_model = None
        if logged.model_uri:
            about_model = model_description(report, page.opening, model_uri)
        if register and settings.register and about_model:
            publication = self._register(settings.register, report, publication, about_model)
            page = replace(page, warnings=publication.warnings)
        self.close(key, page, report.conclusion, about_model)
        return publication

    def write_results(self, key: str, report: RunReport) -> None:
        """Add the files that a run has with or without pictures."""
        evaluated = report.evaluated
        training = evaluated.problem.training
        files: dict[str, Any] = {}
        if evaluated.dataset.is_tested:
            files = {TEST_FILE: training.test_table(evaluated)} | report.pages.files(evaluated)
        if report.protected:
            files["protected_groups.csv"] = groups_table(report.protected)
        if evaluated.out_of_fold:
            files[OUT_OF_FOLD_FILE] = training.folds_table(evaluated, evaluated.out_of_fold)
        if report.later:
            files["drift.json"] = list(map(asdict, report.later.drift))
        else:
            files[RECIPE_FILE] = recipe_of(evaluated)
        for name, content in files.items():
            path = self._runs[key].folder / name
            if path.suffix == ".json":
                write_json(path, content)
            else:
                write_table(content, path)

    def finish_without_scores(
        self, key: str, later: LaterRows, conclusion: str, warnings: list[Notice]
    ) -> Publication:
        """End the run of later rows that have no labels."""
        settings = self._dataset.settings
        drawn = self._draw_shifts(key, later.moves)
        write_json(self._runs[key].folder / "drift.json", list(map(asdict, later.drift)))
        publication = self.publication(key, [*warnings, *drawn.warnings], later.model_uri)
        opening = later_opening(later, None, drawn.pictures.get("column_shifts"))
        sections = [protected_section(later.protected)] if later.protected else []
        page = Page(publication.title, opening, publication.warnings, sections, settings.note)
        self.close(key, page, conclusion)
        return publication

    def finish_promotion(self, key: str, report: PromotionReport, scores: RunData) -> Publication:
        """End the run that holds a promotion's evidence."""
        self._tracker.send(LogResult(key, scores, None))
        drawn = self._draw_shifts(key, report.moves)
        publication = self.publication(key, [*report.pair.warnings, *drawn.warnings])
        self.close(key, report.page(publication, drawn), report.promotion.reason)
        return publication

    def draw(self, key: str, plan: Iterable[Item], seconds: float = math.inf) -> Drawn:
        """Write pictures and tables among a run's files. Importing matplotlib waits until now."""
        from trialbook.reporting.artifacts import draw

        return draw(plan, self._dataset.table, self._runs[key].folder, time.monotonic() + seconds)

    def publication(self, key: str, warnings: list[Notice], model_uri: str = "") -> Publication:
        """Wait until a run is open, and say where it is."""
        run = self._runs[key]
        opened = self._tracker.result(run.opened)
        return Publication(
            title=run.name,
            run_id=opened.run_id,
            model_uri=model_uri,
            command=self._call.command,
            link=run_link(opened.experiment_id, opened.run_id),
            ui_command=ui_command(),
            warnings=[*warnings, *opened.warnings],
        )

    def close(self, key: str, page: Page, conclusion: str, about_model: str | None = None) -> None:
        """End a run with its report, its description and its warnings."""
        folder = self._runs[key].folder
        write_json(folder / "warnings.json", list(map(asdict, page.warnings)))
        if self._dataset.settings.plots:
            write_page(replace(page, origin=origin_of(self._dataset)), folder)
        description = run_description(page, conclusion)
        tags = warning_tags(page.warnings)
        self._tracker.send(CloseRun(key, str(folder), description, "FINISHED", about_model, tags))

    def give_up(self, key: str, reason: str) -> None:
        self._tracker.send(CloseRun(key, None, as_markdown(reason), "FAILED"))

    def _draw_shifts(self, key: str, moves: Sequence[ColumnMove]) -> Drawn:
        if not (moves and self._dataset.settings.plots):
            return Drawn()
        return self.draw(key, shifts_plan(moves))

    def _register(
        self, given: str, report: RunReport, publication: Publication, about_model: str
    ) -> Publication:
        name, _, alias = given.partition("@")
        registering = Register(name, publication.model_uri, publication.run_id, about_model)
        version = self._tracker.call(registering)
        warnings = []
        if alias:
            warnings = offer_alias(self._tracker, alias, version, report.evaluated, publication)
        return replace(
            publication, registered=version.uri, warnings=[*warnings, *publication.warnings]
        )

    def _saved(self, report: RunReport, run: _PendingRun) -> SavedModel:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        model, warnings = saved_model(report, folder, self._common)
        run.warnings += warnings
        for name in (SCHEMA_FILE, EXAMPLE_FILE):
            shutil.copy(folder / name, run.folder)
        return model


@contextmanager
def publishing(call: Invocation, dataset: Dataset) -> Iterator[Publisher]:
    try:
        with tempfile.TemporaryDirectory(prefix="trialbook-") as scratch:
            try:
                yield Publisher(call, dataset, Path(scratch))
                call.tracker.flush()
            except KeyboardInterrupt:
                call.tracker.wind_up("KILLED")  # while the files that it is logging still exist
                raise
    except OSError as error:
        remedy = "Mend that, and run it again"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Free some space, or set TMPDIR to a folder that has some"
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
) -> Publication:
    """Log a run with no trials and no other runs beneath it."""
    key = uuid.uuid4().hex
    evaluated = report.evaluated
    with publishing(call, evaluated.dataset) as publisher:
        name = f"{evaluated.title} on {evaluated.table.name}"
        if report.later:
            name = f"evaluate {name}"
        publisher.open(key, kind, name, evaluates=evaluates, **tags)
        evaluated.label = evaluated.dataset.settings.name or evaluated.label
        publisher.submit(key, report)
        return publisher.finish(key, report, register=True)


def _stale(logged: Logged) -> list[Notice]:
    if not logged.stale:
        return []
    message = (
        f"MLflow never changes a logged parameter, so this run's {', '.join(logged.stale)} "
        "still show an earlier winner. Its `best.` tags and its model are the new one's."
    )
    return [Notice("stale_parameters", None, message)]


def _test_rows(dataset: Dataset) -> str:
    """This digest is the same for the same test rows, whatever columns the table gains or loses."""
    rows = dataset.split.test
    table = dataset.table
    keys = table.row_numbers[rows].tobytes()
    if dataset.ids is not None:
        keys = "\0".join(dataset.ids[rows]).encode(errors="replace")
    content = keys + bytes_of(table.labels[rows]) + table.target.encode(errors="replace")
    return hashlib.sha256(content).hexdigest()[:16]
