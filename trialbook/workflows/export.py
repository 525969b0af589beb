"""`export`: a logged model as one ONNX file, checked in ONNX Runtime before it is written."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from trialbook.errors import InputError
from trialbook.io.writing import writing
from trialbook.reporting.export_result import ExportResult
from trialbook.tracking.fetching import fetch_model

_LARGEST_FILE = 2**31 - 1  # bytes, which is protobuf's limit


def export(model_uri: str, file: Any) -> ExportResult:
    path = _destination(file)
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("export needs onnx and onnxruntime. Run `pip install trialbook[onnx]`.")
    from google.protobuf.message import EncodeError

    from trialbook.onnx_graph.self_check import check_export
    from trialbook.onnx_graph.whole_model import convert

    model = fetch_model(model_uri).model
    try:
        converted = convert(model)
        content = converted.graph.SerializeToString()
    except EncodeError:
        raise InputError(
            f"The model is larger than the {_LARGEST_FILE / 1e9:.1f} GB of an ONNX file. Export "
            "one without a forest."
        ) from None
    agreement = check_export(model, converted, content)
    with writing(path) as draft:
        draft.write_bytes(content)
    return ExportResult(
        warnings=[],
        file=str(path),
        bytes=len(content),
        inputs={column.name: column.kind for column in model.columns},
        outputs=[output.name for output in converted.graph.graph.output],
        classes=list(model.task.classes),
        checked_rows=agreement.rows,
        largest_difference=agreement.largest_difference,
    )


def _destination(file: Any) -> Path:
    if not isinstance(file, str | os.PathLike) or Path(file).suffix.lower() != ".onnx":
        raise InputError(f"export writes an ONNX file, not {file}. Give a name such as model.onnx.")
    path = Path(file).expanduser()
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not os.path.isdir(path.parent):
        raise InputError(f"There is no folder {path.parent}. Create it, or write somewhere else.")
    return path
