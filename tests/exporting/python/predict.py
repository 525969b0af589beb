"""Runs an exported file where there is nothing but ONNX Runtime."""

import onnxruntime


def outputs(content, inputs):
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))
