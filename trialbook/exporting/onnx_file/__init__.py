"""A described model as one ONNX file."""
