"""Our models beside AutoGluon's and FLAML's. See docs/performance.md.

Run `python -m benchmarks.quality` on a machine with nothing else to do; it takes about two
hours. Each peer gets an environment of its own inside ours, unless one is there.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import mlflow
import pandas as pd

from benchmarks.copies import SHARED, Copy
from benchmarks.generated import generated
from benchmarks.processes import TRIALBOOK, Timed
from benchmarks.rows import Inputs, Row, loss, noted, print_parts, table_flags, times

SEEDS = (11, 12, 13, 14, 15)  # none was used for tuning
_NEEDS = {
    "flaml": [["flaml[automl]"]],
    "autogluon": [["torch==2.13.0"], ["autogluon.tabular[lightgbm,catboost,xgboost,fastai]"]],
}


def peer(name: str) -> tuple[Path, Path]:
    python = Path(sys.prefix, name, "bin", "python")
    if not python.exists():
        uv = (sys.executable, "-m", "uv")
        subprocess.run(
            [*uv, "venv", "--quiet", "--python", sys.executable, python.parents[1]], check=True
        )
        for needs in _NEEDS[name]:
            flags = ("--quiet", "--compile-bytecode", "--python", str(python))
            subprocess.run([*uv, "pip", "install", *flags, *needs], check=True)
    return python, SHARED / "peers" / f"{name}_peer.py"


def compare(
    copy: Copy, seed: int, seconds: int, *more: object, program: tuple = TRIALBOOK
) -> Timed:
    flags = ("--task", copy.task, "--split", "random", "--seconds", seconds, "--no-plots", "--json")
    return noted(*program, "compare", *table_flags(copy, seed), *flags, *more)


def autogluon(given: Inputs) -> Iterator[Row]:
    ratios = {}
    faster = []
    seed = given.seeds[0]
    for name, copy in given.copies.items():
        if copy.rows < 1000:
            continue
        regression = ["--regression"] * (copy.task == "regression")
        theirs = noted(*peer("autogluon"), *table_flags(copy, seed), "--seconds", 120, *regression)
        with tempfile.TemporaryDirectory() as folder:
            ours = compare(copy, seed, 30, program=in_store(Path(folder)))
            predicting = _predict_seconds(Path(folder), ours.result["model_uri"], copy)
        ratios[name] = loss(ours) / loss(theirs)
        faster.append(theirs.result["predict_seconds"] / predicting)
        result = f"{ratios[name]:.3f}×; predicts {faster[-1]:.1f}× faster"
        yield Row(name, times([ours]), times([theirs]), result, "", True)
    mean = geometric_mean(ratios.values())
    lower = sum(ratio < 1 for ratio in ratios.values())
    result = f"{mean:.3f}×; lower on {lower} of {len(ratios)}"
    met = lower >= 0.7 * len(ratios)
    yield Row("all tables", "", "", result, "0.96×; 70%", met and mean <= 0.96)
    plain = [name for name in ratios if not given.copies[name].has_text]
    mean = geometric_mean(ratios[name] for name in plain)
    yield Row("those without text", "", "", f"{mean:.3f}×", "0.99×", mean <= 0.99)
    numeric = [name for name in plain if given.copies[name].task == "regression"]
    mean = geometric_mean(ratios[name] for name in numeric)
    yield Row("the regressions among those", "", "", f"{mean:.3f}×", "1.00×", mean <= 1)
    speed = geometric_mean(faster)
    yield Row("predicting the test rows", "", "", f"{speed:.1f}× faster", "5×", speed >= 5)


def in_store(folder: Path) -> tuple:
    return "env", f"MLFLOW_TRACKING_URI=sqlite:///{folder}/mlflow.db", *TRIALBOOK


def _predict_seconds(folder: Path, uri: str, copy: Copy) -> float:
    """As for the peer: the first call of a model that is in memory, on 30% of the rows."""
    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    model = mlflow.pyfunc.load_model(uri)
    rows = pd.read_csv(copy.path).sample(frac=0.3, random_state=0).drop(columns=copy.target)
    started = time.perf_counter()
    model.predict(rows)
    return time.perf_counter() - started


def flaml(given: Inputs) -> Iterator[Row]:
    ratios = []
    for name, copy in given.copies.items():
        if copy.rows < 1000 and name != "vowel":
            theirs = [
                noted(*peer("flaml"), *table_flags(copy, s), "--seconds", 20) for s in given.seeds
            ]
            ours = [compare(copy, seed, 20) for seed in given.seeds]
            own = [loss(our) / loss(other) for our, other in zip(ours, theirs, strict=True)]
            ratios.append(geometric_mean(own))
            result = f"{ratios[-1]:.3f}×; lower in {sum(each < 1 for each in own)} of {len(own)}"
            yield Row(name, times(ours), times(theirs), result, "1.05×", ratios[-1] <= 1.05)
    mean = geometric_mean(ratios)
    yield Row("all small tables", "", "", f"{mean:.3f}×", "0.90×", mean <= 0.9)


def million(given: Inputs) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Copy(Path(folder, "million.csv"), "label", 1_000_000, "classification", False)
        generated(copy.rows, 50).to_csv(copy.path, index=False, float_format="%.6g")
        theirs = noted(*peer("flaml"), *table_flags(copy, given.seeds[0]), "--seconds", 120)
        ours = compare(copy, given.seeds[0], 120)
    ratio = loss(ours) / loss(theirs)
    work = "a million rows × 50, `--seconds 120`"
    yield Row(work, times([ours]), times([theirs]), f"{ratio:.3f}×", "1×", ratio <= 1)


def default(given: Inputs) -> Iterator[Row]:
    """Time the comparison that has no limit, with its pictures."""
    for name, copy in given.copies.items():
        flags = ("--task", copy.task, "--split", "random", "--json")
        run = noted(*TRIALBOOK, "compare", *table_flags(copy, given.seeds[0]), *flags)
        yield Row(name, times([run]), "", f"{copy.rows:,} rows", "60 s", run.seconds < 60)


if __name__ == "__main__":
    print_parts(__doc__, (default, autogluon, flaml, million), SEEDS)
