"""One row through an exported file, beside the same model through MLflow's pyfunc.

    python -m benchmarks.export TABLE [--target COLUMN] [--seconds S]

The file is run from a fresh environment that has only onnxruntime. Times are of the processor.
"""

import argparse
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import trialbook

ROWS = 200
IN_ONNX_RUNTIME = """
import json, statistics, sys, time
import numpy as np, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
types = {i.name: object if "string" in i.type else float for i in session.get_inputs()}
times = []
for row in json.load(sys.stdin) * 5:
    started = time.process_time()
    session.run(None, {name: np.array([row[name]], dtype) for name, dtype in types.items()})
    times.append(time.process_time() - started)
print(statistics.median(times))
"""


def in_pyfunc(model_uri: str, rows: pd.DataFrame) -> float:
    import mlflow

    model = mlflow.pyfunc.load_model(model_uri)
    logging.getLogger("trialbook").setLevel(logging.ERROR)
    times = []
    for at in range(len(rows)):
        row = rows.iloc[[at]]
        started = time.process_time()
        model.predict(row)
        times.append(time.process_time() - started)
    return statistics.median(times)


def in_onnx_runtime(file: str, rows: pd.DataFrame, kinds: dict[str, str]) -> float:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, "bare"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", "bare", "onnxruntime"], check=True)
    rows = rows.copy()
    for name, kind in kinds.items():
        if kind == "date":
            rows[name] = (rows[name] - pd.Timestamp(0)).dt.total_seconds()
        elif kind == "category":
            rows[name] = rows[name].fillna("")
    printed = subprocess.run(
        ["bare/bin/python", "-I", "-c", IN_ONNX_RUNTIME, file],
        input=json.dumps(rows[list(kinds)].to_dict("records")),
        capture_output=True,
        text=True,
        check=True,
    )
    return float(printed.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=lambda path: Path(path).resolve())
    parser.add_argument("--target")
    parser.add_argument("--seconds", type=float)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        table = trialbook.load_table(arguments.table, target=arguments.target)
        result = trialbook.compare(table, seconds=arguments.seconds, plots=False)
        blend = next(row for row in result.leaderboard if row["family"] == "blend")
        exported = trialbook.export(blend["model_uri"], "model.onnx")
        rows = table.frame[list(exported.inputs)].head(ROWS)
        rows = rows.astype(dict.fromkeys(rows.select_dtypes("category"), object))
        slow = in_pyfunc(blend["model_uri"], rows)
        fast = in_onnx_runtime(exported.file, rows, exported.inputs)
    print(f"file: {exported.bytes / 1e6:.1f} MB, within {exported.largest_difference:.1g}")
    print(f"pyfunc: {slow * 1e3:.2f} ms, ONNX Runtime: {fast * 1e3:.3f} ms, {slow / fast:.0f}×")


if __name__ == "__main__":
    main()
