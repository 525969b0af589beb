"""A model → the content of an ONNX file, checked in ONNX Runtime."""

import json

import numpy as np
import onnxruntime
from google.protobuf.message import EncodeError

from trialbook.errors import InputError
from trialbook.exporting.description.whole_model import describe
from trialbook.exporting.onnx_file.graph import OnnxGraph
from trialbook.exporting.self_check import Export, Vectors, checked_difference, refuse_clashes
from trialbook.exporting.trial_rows import trial_rows
from trialbook.models.model import Model

_TOLERANCE = 1e-5
_LARGEST_FILE = 2**31 - 1  # bytes, which is protobuf's limit
_ROWS_AT_ONCE = 250  # a graph keeps every row's one-hot columns and kernel values in memory


def as_onnx(model: Model) -> Export:
    graph = OnnxGraph()
    try:
        description = describe(model, graph)
        refuse_clashes(model, list(description.outputs))
        metadata = {
            "target": model.target,
            "classes": json.dumps(list(model.task.classes), ensure_ascii=False),
            "columns": json.dumps({c.name: c.kind for c in model.columns}, ensure_ascii=False),
            "categories": json.dumps(description.levels, ensure_ascii=False),
        }
        content = graph.as_model(description.outputs, metadata).SerializeToString()
    except EncodeError:
        raise InputError(
            f"The model is larger than the {_LARGEST_FILE / 1e9:.1f} GB of an ONNX file. Export "
            "one without a forest."
        ) from None
    inputs = trial_rows(model, description)
    answers = run_onnx(content, inputs)
    runtime = f"ONNX Runtime {onnxruntime.__version__}"
    difference = checked_difference(model, inputs, answers, runtime, _TOLERANCE)
    return Export(content, list(answers), len(answers["prediction"]), difference)


def run_onnx(content: bytes, inputs: Vectors) -> Vectors:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    count = len(next(iter(inputs.values())))
    parts = [
        session.run(
            None, {name: values[at : at + _ROWS_AT_ONCE] for name, values in inputs.items()}
        )
        for at in range(0, count, _ROWS_AT_ONCE)
    ]
    return {
        output.name: np.concatenate([part[at] for part in parts])
        for at, output in enumerate(session.get_outputs())
    }
