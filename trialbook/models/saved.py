"""A model's saved form: `model.json`, with arrays and boosters in files beside it. No pickle."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from io import BytesIO
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import sparse

from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.families.registry import get_family
from trialbook.features.encoder import Encoding
from trialbook.features.preparation import ENCODERS, Preparation
from trialbook.models import format_1, format_3
from trialbook.models.fitted_rows import FittedRows
from trialbook.models.fitted_times import FittedTimes
from trialbook.models.model import ErrorModel, Member, Model
from trialbook.models.profile import ColumnProfile, Profile
from trialbook.problems.interface import PROBLEMS
from trialbook.tasks.stored import load_decision, load_target, load_task, saved_task
from trialbook.versions import FORMAT, check_format

DOCUMENT = "model.json"
# These lie beside the model's folder, for whoever calls it.
SCHEMA_FILE = "schema.json"
EXAMPLE_FILE = "example_request.json"
_KINDS = {kind: name for name, kind in ENCODERS.items()}


class Damaged(Exception):
    """A file is not what was saved."""


def save_model(
    model: Model, folder: Path, save_estimator: Callable[[Any, Path], None] | None = None
) -> None:
    """`save_estimator` writes a user's own estimator, which has no plain form, to a folder."""
    folder.mkdir(parents=True)
    writer = _Writer(folder, save_estimator)
    parts = [part for part in (*model.members, model.error_model) if part]
    shared = list(dict.fromkeys(part.preparation for part in parts))
    document = {
        "format": FORMAT,
        "task": saved_task(model.task),
        "target": model.target,
        "header": model.header,
        "columns": [column.to_dict() for column in model.columns],
        "preparations": [writer.preparation(*numbered) for numbered in enumerate(shared)],
        "members": [writer.member(*numbered, shared) for numbered in enumerate(model.members)],
        "decision": asdict(model.decision),
        "error_model": model.error_model and writer.error_model(model.error_model, shared),
        "profile": model.profile and _saved_profile(model.profile),
        "fitted_rows": model.fitted_rows and writer.fitted_rows(model.fitted_rows),
        "fitted_times": model.fitted_times and writer.fitted_times(model.fitted_times),
        "problem": model.problem.name,
        "problem_state": model.problem_state,
    }
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    document["files"] = {
        file.relative_to(folder).as_posix(): _checksum(file.read_bytes()) for file in files
    }
    text = json.dumps(document)  # once, since a wide model's is long
    with_checksum = f'{text.removesuffix("}")}, "checksum": "{_checksum(text.encode())}"}}'
    (folder / DOCUMENT).write_text(with_checksum, encoding="utf-8")


def load_model(folder: Path, load_estimator: Callable[[Path], Any] | None = None) -> Model:
    document = json.loads((folder / DOCUMENT).read_text(encoding="utf-8"))
    check_format(document["format"], "This model")
    if document["format"] == 1:  # it had no checksums
        document = format_1.upgraded(document)
    else:
        _verify(document, folder)
    if document["format"] <= 3:
        document = format_3.upgraded(document)
    if document["problem"] not in PROBLEMS:
        raise InputError(f"This model is of a {document['problem']}. Upgrade trialbook.")
    reader = _Reader(folder, load_estimator)
    task = load_task(document["task"])
    shared = [reader.preparation(saved) for saved in document["preparations"]]
    members = tuple(
        Member(
            saved["family"],
            shared[saved["preparation"]],
            get_family(saved["family"], task.name).predictor(**reader.state(saved["predictor"])),
            load_target(task, saved["target"]),
            saved["weight"],
        )
        for saved in document["members"]
    )
    return Model(
        members,
        tuple(map(Column.from_dict, document["columns"])),
        task,
        document["target"],
        tuple(document["header"]),
        load_decision(task, document["decision"]),
        reader.error_model(document["error_model"], shared),
        _loaded_profile(document["profile"]),
        reader.fitted_rows(document["fitted_rows"]),
        PROBLEMS[document["problem"]],
        document["problem_state"],
        reader.fitted_times(document.get("fitted_times")),
    )


@dataclass
class _Writer:
    """It gives each part's entry in the document, and writes its large values to files."""

    folder: Path
    save_estimator: Callable[[Any, Path], None] | None

    def preparation(self, number: int, preparation: Preparation) -> dict[str, Any]:
        encoders = [
            {
                "kind": _KINDS[type(encoder)],
                "state": self._state(f"preparation-{number}-{place}", _fields(encoder)),
            }
            for place, encoder in enumerate(preparation.encoders)
        ]
        encoding = asdict(preparation.encoding)
        return _fields(preparation) | {"encoding": encoding, "encoders": encoders}

    def member(self, number: int, member: Member, shared: list[Preparation]) -> dict[str, Any]:
        return {
            "family": member.family,
            "weight": member.weight,
            "target": asdict(cast(Any, member.target)),
            "preparation": shared.index(member.preparation),
            "predictor": self._state(f"{number}-{member.family}", member.predictor.state()),
        }

    def error_model(self, errors: ErrorModel, shared: list[Preparation]) -> dict[str, Any]:
        return _fields(errors) | {
            "preparation": shared.index(errors.preparation),
            "predictor": self._state("errors", errors.predictor.state()),
        }

    def fitted_rows(self, fitted: FittedRows, prefix: str = "fitted_rows") -> dict[str, Any]:
        identifiers = [column.to_dict() for column in fitted.identifiers]
        return self._state(prefix, _fields(fitted) | {"identifiers": identifiers})

    def fitted_times(self, times: FittedTimes) -> dict[str, Any]:
        return _fields(times) | {
            "columns": [column.to_dict() for column in times.columns],
            "entity": [column.to_dict() for column in times.entity],
            "entities": times.entities and self.fitted_rows(times.entities, "fitted_entities"),
        }

    def _state(self, prefix: str, state: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._value(f"{prefix}-{name}", value) for name, value in state.items()}

    def _value(self, name: str, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            np.save(self.folder / f"{name}.npy", value, allow_pickle=False)
            return {"array": f"{name}.npy"}
        if sparse.issparse(value):
            sparse.save_npz(self.folder / f"{name}.npz", value, compressed=False)
            return {"sparse": f"{name}.npz"}
        if isinstance(value, bytes):
            (self.folder / f"{name}.bin").write_bytes(value)
            return {"bytes": f"{name}.bin"}
        if self.save_estimator and hasattr(value, "fit"):
            self.save_estimator(value, self.folder / name)
            return {"estimator": name}
        return {"value": value}


@dataclass
class _Reader:
    folder: Path
    load_estimator: Callable[[Path], Any] | None

    def preparation(self, saved: dict[str, Any]) -> Preparation:
        encoders = [
            ENCODERS[encoder["kind"]](**self.state(encoder["state"]))
            for encoder in saved["encoders"]
        ]
        loaded: dict[str, Any] = {"encoding": Encoding(**saved["encoding"]), "encoders": encoders}
        return Preparation(**saved | loaded)

    def error_model(
        self, saved: dict[str, Any] | None, shared: list[Preparation]
    ) -> ErrorModel | None:
        if not saved:
            return None
        from trialbook.families.trees import ForestPredictor

        predictor = ForestPredictor(**self.state(saved["predictor"]))
        loaded = {"preparation": shared[saved["preparation"]], "predictor": predictor}
        return ErrorModel(**saved | loaded)

    def fitted_rows(self, saved: dict[str, Any] | None) -> FittedRows | None:
        if not saved:
            return None
        state = self.state(saved)
        state["identifiers"] = tuple(map(Column.from_dict, state["identifiers"]))
        return FittedRows(**state)

    def fitted_times(self, saved: dict[str, Any] | None) -> FittedTimes | None:
        if not saved:
            return None
        loaded: dict[str, Any] = {
            "columns": tuple(map(Column.from_dict, saved["columns"])),
            "entity": tuple(map(Column.from_dict, saved["entity"])),
            "entities": self.fitted_rows(saved["entities"]),
        }
        return FittedTimes(**saved | loaded)

    def state(self, saved: dict[str, Any]) -> dict[str, Any]:
        return {name: self._value(stored) for name, stored in saved.items()}

    def _value(self, stored: dict[str, Any]) -> Any:
        if "array" in stored:
            return np.load(self.folder / stored["array"], allow_pickle=False)
        if "sparse" in stored:
            return sparse.load_npz(BytesIO((self.folder / stored["sparse"]).read_bytes()))
        if "bytes" in stored:
            return (self.folder / stored["bytes"]).read_bytes()
        if "estimator" in stored:
            assert self.load_estimator
            return self.load_estimator(self.folder / stored["estimator"])
        return stored["value"]


def _saved_profile(profile: Profile) -> dict[str, Any]:
    columns = {name: _fields(column) for name, column in profile.columns.items()}
    return _fields(profile) | {"columns": columns}


def _loaded_profile(saved: dict[str, Any] | None) -> Profile | None:
    if not saved:
        return None
    columns = {name: ColumnProfile(**column) for name, column in saved["columns"].items()}
    return replace(Profile(**saved), columns=columns)


def _verify(document: dict[str, Any], folder: Path) -> None:
    if document.pop("checksum") != _checksum(json.dumps(document).encode()):
        raise Damaged(f"{DOCUMENT} does not match its checksum")
    for name, checksum in document["files"].items():
        if not (folder / name).is_file():
            raise Damaged(f"{name} is gone")
        if _checksum((folder / name).read_bytes()) != checksum:
            raise Damaged(f"{name} does not match its checksum")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _fields(instance: Any) -> dict[str, Any]:
    return {declared.name: getattr(instance, declared.name) for declared in fields(instance)}
