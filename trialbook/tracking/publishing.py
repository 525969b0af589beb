"""Results → runs: what each kind of run holds, and the order in which it is logged."""

import hashlib
import json
import math
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.recipe import Finalist
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import Dataset
from trialbook.models.saved import save_model
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.messages import RECIPE_FILE, OpenRun, RunData, SavedModel, TrialRun
from trialbook.tracking.own_estimator import EstimatorSaver
from trialbook.tuning.records import TrialRecord
from trialbook.versions import FORMAT, library_versions

_SERVING_NEEDS = ("mlflow", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


@dataclass(eq=False)
class Published:
    """A run whose model and numbers are on their way to MLflow."""

    key: str
    finalist: Finalist
    report: RunReport
    logged: Future
    folder: Path  # for its files
    drawn_elsewhere: Callable[[], list[Notice] | None] = lambda: None
    registered: str | None = None

    def result_fields(self) -> dict[str, Any]:
        report, evaluated = self.report, self.report.evaluated
        return {
            "run_id": report.run_id,
            "model_uri": report.model_uri,
            "family": evaluated.family,
            "params": evaluated.params,
            "classes": list(evaluated.table.classes),
            "metrics": evaluated.metrics,
            "confusion_matrix": evaluated.answers.confusion.tolist(),
            "warnings": report.warnings,
            "_report": report,
            "_registered": self.registered,
        }


class Publisher:
    def __init__(self, call: Invocation, dataset: Dataset, scratch: Path) -> None:
        self._call, self._tracker, self._dataset = call, call.tracker, dataset
        self._scratch = scratch
        self._opened: dict[str, tuple[str, Future]] = {}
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
        **tags: Any,
    ) -> Future:
        table = self._dataset.table
        tags = {f"trialbook.{name}": value for name, value in tags.items()}
        tags |= _tags(kind) | {"trialbook.target": table.target}
        profile = {"num_rows": len(table), "target": table.target, "classes": len(table.classes)}
        dataset = {
            "name": table.name,
            "digest": table.digest,
            "path": table.path,
            "profile": profile,
        }
        opening = OpenRun(key, name, RunData(self._common, tags=tags), dataset, parent, resumed)
        self._opened[key] = name, self._tracker.send("open_run", opening)
        return self._opened[key][1]

    def trials(self, key: str, family: str, records: list[TrialRecord], maybe_logged: bool) -> None:
        runs = [self._trial_run(family, record) for record in records]
        self._tracker.send("log_trials", key, runs, maybe_logged)

    def submit(
        self, key: str, finalist: Finalist, report: RunReport, as_params: bool = True
    ) -> Published:
        """Send the model and the numbers. Without `as_params`, the parameters go only into tags."""
        evaluated, saver = finalist.evaluated, EstimatorSaver()
        folder = Path(tempfile.mkdtemp(dir=self._scratch), "model")
        save_model(evaluated.model, folder, saver)
        report.title = self._opened[key][0]
        report.warnings = [*report.warnings, *saver.warnings]
        versions = library_versions()
        requirements = [f"{name}=={versions[name]}" for name in _SERVING_NEEDS]
        for member in evaluated.model.members:
            requirements += get_family(member.family).requires
        metadata = {
            "trialbook_format": FORMAT,
            "columns": {column.name: column.kind for column in evaluated.model.columns},
            "classes": list(evaluated.model.classes),
        }
        identity = [finalist.recipe(), report.study and report.study.counts]
        fingerprint = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
        needs = list(dict.fromkeys([*requirements, *saver.requirements]))
        content = self._content(report, as_params)
        packing = SavedModel(str(folder), needs, metadata, fingerprint)
        logged = self._tracker.send("log_result", key, content, packing)
        return Published(key, finalist, report, logged, Path(tempfile.mkdtemp(dir=self._scratch)))

    def finish(self, run: Published, seconds: float = math.inf, register: bool = False) -> None:
        """Add the pictures, within `seconds`, and the other files, and end the run."""
        report, settings, tracker = run.report, self._dataset.settings, self._tracker
        folder = run.folder
        if (notices := run.drawn_elsewhere()) is not None:
            report.warnings += notices
        elif settings.plots:
            from trialbook.reporting.artifacts import draw

            pair: Any = settings.plot_features or None
            report.warnings += draw(report, folder, pair, time.monotonic() + seconds)
        report.run_id = tracker.result(self._opened[run.key][1])
        report.model_uri, stale = tracker.result(run.logged)
        report.command = self._call.command
        if stale:
            message = (
                f"MLflow never changes a logged parameter, so this run's {', '.join(stale)} "
                "still show an earlier winner. Its `best.` tags and its model are the new one's."
            )
            report.warnings.append(Notice("stale_parameters", None, message))
        files = {
            "classification_report.json": report.evaluated.class_report(),
            "warnings.json": [asdict(notice) for notice in report.warnings],
            RECIPE_FILE: run.finalist.recipe(),
        }
        for name, value in files.items():
            (folder / name).write_text(json.dumps(value, indent=2, ensure_ascii=False), "utf-8")
        if settings.plots:
            from trialbook.reporting.html import write_report

            write_report(report, folder)
        if register and settings.register:
            registering = tracker.send("register", run.key, report.model_uri, settings.register)
            run.registered = tracker.result(registering)
        tracker.send("close_run", run.key, str(folder), _description(report), "FINISHED")

    def give_up(self, key: str, reason: str) -> None:
        self._tracker.send("close_run", key, None, _plain(reason), "FAILED")

    def _trial_run(self, family: str, record: TrialRecord) -> TrialRun:
        tags = _tags("trial") | {"trial.number": record.number, "trial.state": record.state}
        optional = {"trial.reason": record.reason, "trial.rows": record.rows}
        tags |= {name: value for name, value in optional.items() if value}
        metrics = record.cv_metrics | {"fit_seconds": record.seconds}
        if record.training_loss is not None:
            metrics["train_log_loss"] = record.training_loss
        metric = METRICS[self._dataset.settings.metric]
        if record.screening_loss is not None:
            metrics[f"sample_{metric.name}"] = metric.sign * record.screening_loss
        if record.state == "pruned" and record.score is not None:
            metrics[f"estimated_{metric.name}"] = record.score
        # A user's function may sample under other names than its estimator's.
        params = {"family": family} | record.sampled | record.params | self._common
        content = RunData(params, metrics, _fold_curves(record), tags)
        name, failed = f"{family} trial {record.number}", record.state == "failed"
        return TrialRun(record.number, name, failed, record.started, record.seconds, content)

    @staticmethod
    def _content(report: RunReport, as_params: bool) -> RunData:
        evaluated, study = report.evaluated, report.study
        best = study.best if study else None
        params = {"family": evaluated.family} | (best.sampled if best else {}) | evaluated.params
        content = RunData(
            params if as_params else {}, dict(evaluated.metrics), dict(evaluated.curves)
        )
        content.tags["trialbook.warnings"] = " ".join(
            dict.fromkeys(w.code for w in report.warnings)
        )
        if study or report.leaderboard or report.within_comparison:
            content.tags |= {f"best.{name}": value for name, value in params.items()}
        if study:
            content.params.setdefault("family", evaluated.family)
            content.metrics |= {f"trials_{state}": n for state, n in study.counts.items()}
        if best:
            content.tags["best.trial"] = best.number
            content.curves |= _fold_curves(best)
        return content


@contextmanager
def publishing(call: Invocation, dataset: Dataset) -> Iterator[Publisher]:
    try:
        with tempfile.TemporaryDirectory(prefix="trialbook-") as scratch:
            yield Publisher(call, dataset, Path(scratch))
            call.tracker.flush()
    except OSError as error:
        raise InputError(
            f"A file cannot be written ({error}). Free some space, or set TMPDIR to a folder "
            "that has some; a study's finished trials are kept."
        ) from None


def _tags(kind: str) -> dict[str, Any]:
    return {"trialbook.kind": kind, "trialbook.format": FORMAT}


def _fold_curves(record: TrialRecord) -> dict[str, dict[int, float]]:
    scores = record.fold_scores.get("log_loss", [])
    return {"fold_log_loss": dict(enumerate(scores))}


def _description(report: RunReport) -> str:
    warnings = [f"- `{notice.code}`: {_plain(notice.message)}" for notice in report.warnings]
    return "\n".join([_plain(report.verdict), "", *warnings]).strip()


def _plain(text: str) -> str:
    """MLflow shows a description as Markdown, and users' names must stay text in it."""
    return re.sub(r"[\\`*_\[\]<>&#|~!]", lambda match: f"&#{ord(match[0])};", text)
