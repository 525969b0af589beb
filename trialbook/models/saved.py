"""A model's saved form: `model.json`, with arrays and boosters in files beside it. No pickle."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from trialbook.data.table import Column
from trialbook.families.fold_data import SeenClasses
from trialbook.families.registry import get_family
from trialbook.features.preparation import Encoding, Preparation
from trialbook.models.model import Calibration, Decision, Member, Model
from trialbook.versions import FORMAT, check_format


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

    members = [
        {
            "family": member.family,
            "weight": member.weight,
            "seen": asdict(member.seen),
            "preparation": asdict(member.preparation),
            "predictor": {
                name: store(f"{member.family}-{name}", value)
                for name, value in member.predictor.state().items()
            },
        }
        for member in model.members
    ]
    document = vars(model) | {
        "format": FORMAT,
        "members": members,
        "columns": [asdict(column) for column in model.columns],
        "decision": asdict(model.decision),
    }
    (folder / "model.json").write_text(json.dumps(document), encoding="utf-8")


def load_model(folder: Path, load_estimator: Callable[[Path], Any] | None = None) -> Model:
    document = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    check_format(document["format"], "This model")
    readers: dict[str, Any] = {
        "array": lambda path: np.load(path, allow_pickle=False),
        "sparse": sparse.load_npz,
        "bytes": Path.read_bytes,
        "estimator": load_estimator,
    }

    def fetch(stored: dict[str, Any]) -> Any:
        ((kind, value),) = stored.items()
        return value if kind == "value" else readers[kind](folder / value)

    def member(saved: dict[str, Any]) -> Member:
        state = {name: fetch(stored) for name, stored in saved["predictor"].items()}
        encoding = Encoding(**saved["preparation"]["encoding"])
        return Member(
            saved["family"],
            Preparation(**saved["preparation"] | {"encoding": encoding}),
            get_family(saved["family"]).predictor(**state),
            SeenClasses(**saved["seen"] | {"classes": tuple(saved["seen"]["classes"])}),
            saved["weight"],
        )

    return Model(
        tuple(member(saved) for saved in document["members"]),
        tuple(Column(**column) for column in document["columns"]),
        tuple(document["classes"]),
        document["label_type"],
        document["target"],
        tuple(document["header"]),
        load_decision(document["decision"]),
    )


def load_decision(saved: dict[str, Any]) -> Decision:
    calibration = saved["calibration"] and Calibration(**saved["calibration"])
    return Decision(calibration, saved["positive"], saved["threshold"])
