"""A model as a file that runs without Python: one description, written as ONNX or as SQL."""
