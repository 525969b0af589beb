"""A whole model as steps in a `Graph`. Each part mirrors the NumPy code of what it describes."""
