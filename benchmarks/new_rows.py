"""A command as a user meets it: it gets a whole table, and its model then meets new rows."""

import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import mlflow
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

import trialbook
from benchmarks.copies import Copy
from benchmarks.processes import TRIALBOOK, Timed, in_store, store_in, timed

_REPOSITORY = Path(__file__).resolve().parents[1]
_NEW_SHARE = 0.3


@dataclass(frozen=True)
class Scored:
    run: Timed
    loss: float  # on the new rows, of the model that was handed over
    predict_seconds: float


@dataclass(frozen=True)
class HeldOut:
    """A table's rows, parted as the scripts in ../shared/peers part them, and an empty store."""

    copy: Copy
    seed: int
    folder: Path
    given: pd.DataFrame  # with its cells as written
    new: pd.DataFrame

    def compare(self, *flags: object, program: tuple = TRIALBOOK, share: float = 1) -> Scored:
        """Compare on that share of the given rows."""
        table = self._file(share)
        task = ("--target", self.copy.target, "--task", self.copy.task)
        return self._scored(program, "compare", table, *task, "--seed", self.seed, *flags)

    def retrain(self, model_uri: str) -> Scored:
        return self._scored(TRIALBOOK, "retrain", model_uri, self._file(1))

    def loss_of(self, model_uri: str) -> tuple[float, float]:
        """Give its loss on the new rows, and the seconds to predict them once it is loaded."""
        mlflow.set_tracking_uri(store_in(self.folder))
        truth = self.new[self.copy.target]
        model = mlflow.pyfunc.load_model(model_uri)
        started = time.perf_counter()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            answers = model.predict(self.new.drop(columns=self.copy.target))
        seconds = time.perf_counter() - started
        if self.copy.task == "regression":
            return root_mean_squared_error(truth, answers["prediction"]), seconds
        chances = answers.filter(like="probability_")
        places = chances.columns.get_indexer("probability_" + truth.astype(str))
        return log_loss(places, chances, labels=range(chances.shape[1])), seconds

    def _file(self, share: float) -> Path:
        path = self.folder / self.copy.path.name
        self.given.head(round(share * len(self.given))).sort_index().to_csv(path, index=False)
        return path

    def _scored(self, program: tuple, *words: object) -> Scored:
        run = timed(*in_store(self.folder, program), *words, "--json")
        loss, seconds = self.loss_of(run.result["model_uri"])
        about = f"{words[0]} {self.copy.path.stem}, seed {self.seed}"
        print(f"{run.seconds:6.1f} s, loss {loss:.5g}: {about}", file=sys.stderr, flush=True)
        return Scored(run, loss, seconds)


@contextmanager
def held_out(copy: Copy, seed: int) -> Iterator[HeldOut]:
    cells = pd.read_csv(copy.path, dtype=str, keep_default_na=False)
    rows = pd.read_csv(copy.path)
    strata = None if copy.task == "regression" else rows[copy.target]
    given, new = train_test_split(
        rows.index, test_size=_NEW_SHARE, stratify=strata, random_state=seed
    )
    with TemporaryDirectory() as folder:
        yield HeldOut(copy, seed, Path(folder), cells.loc[given], rows.loc[new])


@contextmanager
def program_at(commit: str) -> Iterator[tuple]:
    """Give the command line of an earlier commit, with its bytecode compiled."""
    git = ["git", "-C", str(_REPOSITORY), "archive", "--format=zip", commit, trialbook.__name__]
    packed = subprocess.run(git, capture_output=True, check=True).stdout
    with TemporaryDirectory() as folder, ZipFile(BytesIO(packed)) as archive:
        archive.extractall(folder)
        subprocess.run([sys.executable, "-m", "compileall", "-qq", folder], check=True)
        yield f"PYTHONPATH={folder}", *TRIALBOOK
