"""A run's model → the files, requirements and metadata that are logged with it."""

import hashlib
import json
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.recipe import recipe_of, stored_metric
from trialbook.families.registry import get_family
from trialbook.models.saved import EXAMPLE_FILE, SCHEMA_FILE, save_model
from trialbook.problems.interface import Answers
from trialbook.reporting.run_report import RunReport
from trialbook.tracking.messages import SavedModel
from trialbook.tracking.own_estimator import EstimatorSaver
from trialbook.tracking.run_data import model_name, model_params
from trialbook.versions import FORMAT, requirements

_SERVING_NEEDS = ("mlflow-skinny", "numpy", "pandas", "scikit-learn", "scipy")
_LONGEST_INDENTED = 100_000  # characters: indenting is slow, and nobody reads a longer file
_PARTS_OF_PLAN = ("group", "part", "time", "copies", "entity")


def saved_model(
    report: RunReport, folder: Path, common_params: Mapping[str, Any]
) -> tuple[SavedModel, list[Notice]]:
    """Write the model into an empty folder, with its schema and an example request beside it."""
    evaluated = report.evaluated
    model = evaluated.problem.training.model_to_save(evaluated)
    saver = EstimatorSaver()
    save_model(model, folder / "model", saver)
    answers = model.answers()
    schema = answers.schema()
    write_json(folder / SCHEMA_FILE, schema)
    write_json(folder / EXAMPLE_FILE, answers.example_request())
    libraries = [*_SERVING_NEEDS, *answers.libraries]
    for member in model.members:
        libraries += get_family(member.family, model.task.name).requires
    params = model_params(report) | dict(common_params)
    saved = SavedModel(
        folder=str(folder / "model"),
        requirements=requirements([*libraries, *saver.libraries]),
        metadata=json.loads(json.dumps(_metadata(evaluated, answers))),
        fingerprint=_fingerprint(report),
        params={name: str(value) for name, value in params.items()},
        outputs={output["name"]: output["type"] for output in schema["outputs"]},
        python=platform.python_version(),
        name=model_name(report),
        request_params=list(schema["params"]),
    )
    return saved, saver.warnings


def scored_by(evaluated: EvaluatedModel) -> dict[str, Any]:
    """Give what a model records of its test, so that later rows are scored alike."""
    settings = evaluated.dataset.settings
    plan = evaluated.split.plan.to_dict()
    return {
        "metric": stored_metric(evaluated),
        "group": settings.group,
        "weight": settings.weight,
        "protected": list(settings.protected),
        "split_plan": {name: plan[name] for name in _PARTS_OF_PLAN},
    }


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) < _LONGEST_INDENTED:
        text = json.dumps(value, indent=2, ensure_ascii=False)
    path.write_text(text, "utf-8", errors="replace")


def _metadata(evaluated: EvaluatedModel, answers: Answers) -> dict[str, Any]:
    model = evaluated.logged_model
    scores = evaluated.metrics
    tested = {name: float(scores[name]) for name in scores if name.startswith("test_")}
    samples = evaluated.samples()
    return {
        "trialbook_format": FORMAT,
        "columns": {column.name: column.kind for column in answers.columns},
        "classes": list(model.task.classes),
        "family": evaluated.family,
        "test_metrics": tested,
        "scored_by": scored_by(evaluated),
        "test_samples": {name: sample._asdict() for name, sample in samples.items()},
        "skill_at_test": evaluated.skill.is_shown,
    }


def _fingerprint(report: RunReport) -> str:
    """A resume with another budget may well end with the same model."""
    recipe = recipe_of(report.evaluated) | {"study": None}
    identity = [recipe, report.study and report.study.counts]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
