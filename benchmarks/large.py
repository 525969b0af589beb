"""Ten million rows by 20 columns under a time limit, beside LightGBM's defaults on all rows.

Run `python -m benchmarks.large`; it takes about ten minutes, and 2 GB of disk.
"""

import tempfile
import time
from pathlib import Path

import mlflow
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss

from benchmarks.generated import generated
from benchmarks.processes import in_store, peak_gib, store_in

_ROWS = 10_000_000
_NEW_ROWS = 500_000
_COLUMNS = 20
_SECONDS = 300


def written(path: Path) -> pd.DataFrame:
    """Write the table in double precision, and give further rows that are not in it."""
    rows = generated(_ROWS + _NEW_ROWS, _COLUMNS)
    rows = rows.astype(dict.fromkeys(rows.columns.drop("label"), float))
    rows.head(_ROWS).to_parquet(path, index=False)
    return rows.tail(_NEW_ROWS).copy()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.parquet")
        new = written(path)
        truth = new.pop("label") == "yes"

        started = time.perf_counter()
        flags = ("--target", "label", "--seconds", _SECONDS, "--register", "large")
        peak = peak_gib(*in_store(Path(folder)), "compare", path, *flags, folder=folder)
        seconds = time.perf_counter() - started
        mlflow.set_tracking_uri(store_in(Path(folder)))
        answers = mlflow.pyfunc.load_model("models:/large/1").predict(new)
        loss = log_loss(truth, answers["probability_yes"])
        print(f"trialbook: {seconds:.0f} s, {peak:.1f} GiB, log loss {loss:.4f}", flush=True)

        started = time.perf_counter()
        rows = pd.read_parquet(path)
        labels = rows.pop("label") == "yes"
        model = LGBMClassifier(verbosity=-1).fit(rows, labels)
        seconds = time.perf_counter() - started
        print(
            f"LightGBM: {seconds:.0f} s, log loss {log_loss(truth, model.predict_proba(new)):.4f}"
        )


if __name__ == "__main__":
    main()
