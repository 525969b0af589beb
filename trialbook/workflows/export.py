"""`export`: a logged model as one ONNX file or one SELECT, checked before it is written."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.io.numerals import DURATION
from trialbook.io.writing import writing
from trialbook.reporting.export_result import ExportResult
from trialbook.tracking.fetching import fetch_model


def export(model_uri: str, file: Any) -> ExportResult:
    path = _destination(file)
    if path.suffix.lower() == ".sql":
        from trialbook.exporting.sql_file.writing import as_sql as convert
    elif find_spec("onnx") and find_spec("onnxruntime"):
        from trialbook.exporting.onnx_file.writing import as_onnx as convert
    else:
        raise InputError("export needs onnx and onnxruntime. Run `pip install trialbook[onnx]`.")

    model = fetch_model(model_uri).model
    exported = convert(model)
    with writing(path) as draft:
        draft.write_bytes(exported.content)
    return ExportResult(
        warnings=[],
        file=str(path),
        bytes=len(exported.content),
        inputs={column.name: column.kind for column in model.columns},
        outputs=exported.outputs,
        classes=list(model.task.classes),
        checked_rows=exported.checked_rows,
        largest_difference=exported.largest_difference,
        _units={column.name: _unit_in_words(column) for column in model.columns},
    )


def _unit_in_words(column: Column) -> str:
    if column.spelling.get("unit") == "%":
        return f"; 12% is {0.12 if column.is_percentage else 12}"
    return "; in seconds" if column.spelling.get("unit") == DURATION else ""


def _destination(file: Any) -> Path:
    is_path = isinstance(file, str | os.PathLike)
    if not is_path or Path(file).suffix.lower() not in (".onnx", ".sql"):
        raise InputError(
            f"export writes ONNX or SQL, not {file}. Give a name such as model.onnx or model.sql."
        )
    path = Path(file).expanduser()
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not os.path.isdir(path.parent):
        raise InputError(f"There is no folder {path.parent}. Create it, or write somewhere else.")
    return path
