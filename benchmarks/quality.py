"""The models that we hand over, on new rows, beside those of others. See docs/performance.md.

Run `python -m benchmarks.quality PART` on a machine with nothing else to do. Each peer gets an
environment of its own inside ours, unless one is there.
"""

import math
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.copies import SHARED, Copy
from benchmarks.new_rows import Scored, held_out, program_at
from benchmarks.processes import Timed
from benchmarks.rows import Inputs, Row, loss, noted, print_parts, spread, table_flags

SEEDS = (111, 112, 113)  # none was used for tuning
_THOROUGH = "0f6d470"  # the release whose default comparison searched longest
_QUICK = "c18a053"
_AT_RANDOM = ("--split", "random")  # as the new rows are drawn; the thorough release always is
_SMALL_ROWS = 3000
_FEW_ROWS = 1000  # a table with fewer gets twice the seeds
_RETRAINED_ROWS = 10_000
_GROWTH = 1.2
_NEEDS = {
    "flaml": "flaml[automl]",
    "autogluon": "autogluon.tabular[lightgbm,catboost,xgboost,fastai]",
}


def peer(name: str) -> tuple[Path, Path]:
    python = Path(sys.prefix, name, "bin", "python")
    if not python.exists():
        uv = (sys.executable, "-m", "uv")
        subprocess.run(
            [*uv, "venv", "--quiet", "--python", sys.executable, python.parents[1]], check=True
        )
        flags = ("--quiet", "--compile-bytecode", "--python", str(python))
        subprocess.run([*uv, "pip", "install", *flags, _NEEDS[name]], check=True)
    return python, SHARED / "peers" / f"{name}_peer.py"


class Default(NamedTuple):
    """One default comparison. All but its seconds are ratios."""

    seconds: float
    time: float  # to the quick release's
    loss: float  # on the new rows, to the thorough release's
    test_loss: float  # likewise on its own test rows, so before the fit on all rows
    refit: float  # its loss on the new rows, to that of the same model as it was tested


def default(given: Inputs) -> Iterator[Row]:
    """The comparison that has no limit, with its pictures, beside two earlier releases'."""
    means = {}
    with program_at(_THOROUGH) as thorough, program_at(_QUICK) as quick:
        for name, copy in given.copies.items():
            runs = [_default(copy, seed, thorough, quick) for seed in _seeds(given, copy)]
            mean = Default(*map(geometric_mean, zip(*runs, strict=True)))
            means[name] = mean
            result = (
                f"time {mean.time:.2f}×; loss {mean.loss:.3f}×; test loss {mean.test_loss:.3f}×; "
                f"refit {mean.refit:.3f}×"
            )
            seconds = spread([run.seconds for run in runs], ".1f")
            yield Row(f"{name}, {copy.rows:,} rows", f"{seconds} s", "", result, "", True)
    yield _summary("loss on new rows", [mean.loss for mean in means.values()], 0.995)
    yield _summary("test loss", [mean.test_loss for mean in means.values()], 0.995)
    yield _summary("the fit on all rows", [mean.refit for mean in means.values()], 1)
    small = [name for name in means if given.copies[name].rows < _SMALL_ROWS]
    yield _summary("time on small tables", [means[name].time for name in small], 0.7)
    yield _summary("time on others", [means[name].time for name in means.keys() - small], 1)


def _default(copy: Copy, seed: int, thorough: tuple, quick: tuple) -> Default:
    with held_out(copy, seed) as rows:
        ours = rows.compare(*_AT_RANDOM)
        result = ours.run.result
        (tested,) = (row for row in result["leaderboard"] if row["family"] == result["family"])
        as_tested, _ = rows.loss_of(tested["model_uri"])
    with held_out(copy, seed) as rows:
        timed = rows.compare(*_AT_RANDOM, program=quick)
    with held_out(copy, seed) as rows:
        scored = rows.compare("--no-plots", program=thorough)
    return Default(
        ours.run.seconds,
        ours.run.seconds / timed.run.seconds,
        ours.loss / scored.loss,
        loss(ours.run) / loss(scored.run),
        ours.loss / as_tested,
    )


def autogluon(given: Inputs) -> Iterator[Row]:
    ratios = {}
    faster = []
    for name, copy in given.copies.items():
        if copy.rows >= _FEW_ROWS:
            pairs = [_beside("autogluon", 120, 30, copy, seed) for seed in given.seeds]
            ratios[name], row = _row(name, pairs)
            faster += [
                other.result["predict_seconds"] / our.predict_seconds for our, other in pairs
            ]
            yield row
    plain = [name for name in ratios if not given.copies[name].has_text]
    numeric = [name for name in plain if given.copies[name].task == "regression"]
    yield _summary("all tables", ratios.values(), 0.98)
    yield _summary("those without text", [ratios[name] for name in plain], 0.98, lower_share=0.7)
    yield _summary("the regressions among those", [ratios[name] for name in numeric], 1, worst=1.03)
    yield Row("predicting the new rows", "", "", f"{spread(faster, '.1f')}× faster", "", True)


def flaml(given: Inputs) -> Iterator[Row]:
    """Its script takes only classes."""
    ratios = {}
    for name, copy in given.copies.items():
        if copy.rows < _SMALL_ROWS and copy.task == "classification":
            pairs = [_beside("flaml", 20, 20, copy, seed) for seed in _seeds(given, copy)]
            ratios[name], row = _row(name, pairs)
            yield row
    yield _summary("all small tables", ratios.values(), 0.85, worst=1.05)


def _beside(
    name: str, their_seconds: int, our_seconds: int, copy: Copy, seed: int
) -> tuple[Scored, Timed]:
    regression = ["--regression"] * (copy.task == "regression")
    theirs = noted(*peer(name), *table_flags(copy, seed), "--seconds", their_seconds, *regression)
    with held_out(copy, seed) as rows:
        return rows.compare(*_AT_RANDOM, "--seconds", our_seconds, "--no-plots"), theirs


def _row(name: str, pairs: Sequence[tuple[Scored, Timed]]) -> tuple[float, Row]:
    ratios = [ours.loss / loss(theirs) for ours, theirs in pairs]
    our_seconds = spread([ours.run.seconds for ours, _ in pairs], ".1f")
    their_seconds = spread([theirs.seconds for _, theirs in pairs], ".1f")
    row = Row(name, f"{our_seconds} s", f"{their_seconds} s", _in_words(ratios), "", True)
    return geometric_mean(ratios), row


def retraining(given: Inputs) -> Iterator[Row]:
    """`retrain` beside a fresh comparison, on a table that has grown by a fifth."""
    losses = []
    times = []
    for name, copy in given.copies.items():
        if copy.rows < _RETRAINED_ROWS:
            continue
        pairs = [_retrained_and_fresh(copy, seed) for seed in given.seeds]
        losses.append(geometric_mean(again.loss / fresh.loss for again, fresh in pairs))
        times.append(
            geometric_mean(again.run.seconds / fresh.run.seconds for again, fresh in pairs)
        )
        ours = spread([again.run.seconds for again, _ in pairs], ".1f")
        theirs = spread([fresh.run.seconds for _, fresh in pairs], ".1f")
        result = f"time {times[-1]:.2f}×; loss {losses[-1]:.3f}×"
        yield Row(name, f"{ours} s", f"{theirs} s", result, "", True)
    yield _summary("loss on new rows", losses, 1.005)
    yield _summary("time", times, 0.5)


def _retrained_and_fresh(copy: Copy, seed: int) -> tuple[Scored, Scored]:
    with held_out(copy, seed) as rows:
        first = rows.compare(*_AT_RANDOM, "--no-plots", share=1 / _GROWTH)
        return rows.retrain(first.run.result["model_uri"]), rows.compare(*_AT_RANDOM)


def _seeds(given: Inputs, copy: Copy) -> list[int]:
    further = [seed + 100 for seed in given.seeds if copy.rows < _FEW_ROWS]
    return [*given.seeds, *further]


def _summary(
    work: str, ratios: Iterable[float], mean: float, worst: float = math.inf, lower_share: float = 0
) -> Row:
    """Judge the tables' ratios by their mean, their worst, and the share that are below 1."""
    ratios = list(ratios)
    if not ratios:
        return Row(work, "", "", "no such table", "", True)
    targets = {f"{mean}×": geometric_mean(ratios) <= mean}
    if math.isfinite(worst):
        targets[f"none above {worst}×"] = max(ratios) <= worst
    if lower_share:
        lower = sum(ratio < 1 for ratio in ratios)
        targets[f"lower on {lower_share:.0%}"] = lower / len(ratios) >= lower_share
    return Row(work, "", "", _in_words(ratios), "; ".join(targets), all(targets.values()))


def _in_words(ratios: Sequence[float]) -> str:
    lower = sum(ratio < 1 for ratio in ratios)
    mean = geometric_mean(ratios)
    return f"{mean:.3f}× ({min(ratios):.2f}–{max(ratios):.2f}); lower in {lower} of {len(ratios)}"


if __name__ == "__main__":
    print_parts(__doc__, (default, autogluon, flaml, retraining), SEEDS)
