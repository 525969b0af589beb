"""A whole model as one ONNX file. Each part mirrors the NumPy code of the part that it exports."""
