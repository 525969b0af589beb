"""A model's saved form: `model.json`, with arrays and boosters in files beside it. No pickle."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from trialbook.data.table import Column, LeftOut
from trialbook.families.registry import get_family
from trialbook.features.encoder import Encoding
from trialbook.features.preparation import ENCODERS, Preparation
from trialbook.models.format_1 import upgraded
from trialbook.models.model import ErrorModel, Member, Model
from trialbook.models.profile import ColumnProfile, Profile
from trialbook.tasks.registry import load_task, saved_task
from trialbook.versions import FORMAT, check_format

DOCUMENT = "model.json"
_KINDS = {kind: name for name, kind in ENCODERS.items()}


class Damaged(Exception):
    """A file is not what was saved."""


def save_model(
    model: Model, folder: Path, save_estimator: Callable[[Any, Path], None] | None = None
) -> None:
    """`save_estimator` writes a user's own estimator, which has no plain form, to a folder."""
    folder.mkdir(parents=True)

    def store(name: str, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value, allow_pickle=False)
            return {"array": f"{name}.npy"}
        if sparse.issparse(value):
            sparse.save_npz(folder / f"{name}.npz", value, compressed=False)
            return {"sparse": f"{name}.npz"}
        if isinstance(value, bytes):
            (folder / f"{name}.bin").write_bytes(value)
            return {"bytes": f"{name}.bin"}
        if save_estimator and hasattr(value, "fit"):
            save_estimator(value, folder / name)
            return {"estimator": name}
        return {"value": value}

    def stored(prefix: str, state: Mapping[str, Any]) -> dict[str, Any]:
        return {name: store(f"{prefix}-{name}", value) for name, value in state.items()}

    def preparation(number: int, each: Preparation) -> dict[str, Any]:
        encoders = [
            {
                "kind": _KINDS[type(encoder)],
                "state": stored(f"preparation-{number}-{place}", _fields(encoder)),
            }
            for place, encoder in enumerate(each.encoders)
        ]
        return _fields(each) | {"encoding": asdict(each.encoding), "encoders": encoders}

    errors = model.error_model
    profile = model.profile
    shared = list(dict.fromkeys(each.preparation for each in (*model.members, errors) if each))
    document = {
        "format": FORMAT,
        "task": saved_task(model.task),
        "target": model.target,
        "header": model.header,
        "columns": [
            _fields(column) | {"reason": column.reason and column.reason.name}
            for column in model.columns
        ],
        "preparations": [preparation(number, each) for number, each in enumerate(shared)],
        "members": [
            {
                "family": member.family,
                "weight": member.weight,
                "target": _fields(member.target),
                "preparation": shared.index(member.preparation),
                "predictor": stored(f"{number}-{member.family}", member.predictor.state()),
            }
            for number, member in enumerate(model.members)
        ],
        "decision": asdict(model.decision),
        "error_model": errors
        and _fields(errors)
        | {
            "preparation": shared.index(errors.preparation),
            "predictor": stored("errors", errors.predictor.state()),
        },
        "profile": profile
        and _fields(profile)
        | {"columns": {name: _fields(each) for name, each in profile.columns.items()}},
    }
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    document["files"] = {
        file.relative_to(folder).as_posix(): _checksum(file.read_bytes()) for file in files
    }
    text = json.dumps(document)
    (folder / DOCUMENT).write_text(
        f'{text[:-1]}, "checksum": "{_checksum(text.encode())}"}}', encoding="utf-8"
    )


def load_model(folder: Path, load_estimator: Callable[[Path], Any] | None = None) -> Model:
    document = json.loads((folder / DOCUMENT).read_text(encoding="utf-8"))
    check_format(document["format"], "This model")
    if document["format"] == 1:
        document = upgraded(document)
    else:
        _verify(document, folder)
    readers: dict[str, Any] = {
        "array": lambda path: np.load(path, allow_pickle=False),
        "sparse": lambda path: sparse.load_npz(BytesIO(path.read_bytes())),
        "bytes": Path.read_bytes,
        "estimator": load_estimator,
    }

    def fetched(state: dict[str, Any]) -> dict[str, Any]:
        cells = {name: next(iter(stored.items())) for name, stored in state.items()}
        return {
            name: value if kind == "value" else readers[kind](folder / value)
            for name, (kind, value) in cells.items()
        }

    def preparation(saved: dict[str, Any]) -> Preparation:
        encoders = [ENCODERS[each["kind"]](**fetched(each["state"])) for each in saved["encoders"]]
        return replace(
            Preparation(**saved), encoding=Encoding(**saved["encoding"]), encoders=encoders
        )

    task = load_task(document["task"])
    shared = [preparation(each) for each in document["preparations"]]
    members = tuple(
        Member(
            saved["family"],
            shared[saved["preparation"]],
            get_family(saved["family"], task.name).predictor(**fetched(saved["predictor"])),
            task.load_target(saved["target"]),
            saved["weight"],
        )
        for saved in document["members"]
    )
    errors = document["error_model"]
    profile = document["profile"]
    if errors:
        from trialbook.families.trees import ForestPredictor

        errors = ErrorModel(
            **errors
            | {
                "preparation": shared[errors["preparation"]],
                "predictor": ForestPredictor(**fetched(errors["predictor"])),
            }
        )
    if profile:
        profile = Profile(
            **profile
            | {
                "columns": {
                    name: ColumnProfile(**each) for name, each in profile["columns"].items()
                }
            }
        )
    columns = tuple(
        Column(**{"format": 2} | each | {"reason": each["reason"] and LeftOut[each["reason"]]})
        for each in document["columns"]
    )
    decision = task.load_decision(document["decision"])
    return Model(
        members,
        columns,
        task,
        document["target"],
        tuple(document["header"]),
        decision,
        errors,
        profile,
    )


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
    return {each.name: getattr(instance, each.name) for each in fields(instance)}
