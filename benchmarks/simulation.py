"""Measure how often the verdicts are right, where the truth is known. See docs/error-rates.md.

Run `python -m benchmarks.simulation`. It exits 1 if a figure misses its target.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean, median

from threadpoolctl import threadpool_limits

from benchmarks.simulations import classes as cases
from benchmarks.simulations import one_label, real_errors, real_forecasts, snapshots
from benchmarks.simulations.in_use import conformal_coverage, drift_alarms, false_segments
from benchmarks.simulations.numbers import NOISE, regression_coverage, regression_verdicts
from benchmarks.simulations.promotion import leavers, promoted, won_by_seed, yields
from benchmarks.simulations.related_tables import RELATED, independent
from benchmarks.simulations.splits import (
    changed_without_cause,
    forward_wins,
    honest_scores,
    later_coverage,
)
from trialbook.tasks.classification.metrics import METRICS

_CHEAPER = 4  # an interval's draw costs so little that there are this many times more
_DEARER = 5  # a split's draw fits several models, so there are this many times fewer
_LARGER_ERRORS = ((1.5, 0.8), (2, 0.99))  # each factor, and how often it should be caught
_FRESH_SEED = 11  # the methods were chosen on seed 0


@dataclass(frozen=True)
class Figure:
    what: str
    share: float
    least: float = 0
    most: float = 1

    @property
    def met(self) -> bool:
        return self.least <= min(self.share, 1) <= self.most  # a ratio may be above 1

    def __str__(self) -> str:
        target = "" if (self.least, self.most) == (0, 1) else f"{self.least:.0%} to {self.most:.0%}"
        return f"| {self.what} | {self.share:.1%} | {target}{'' if self.met else ': MISSED'} |"


def intervals(flags: argparse.Namespace) -> Iterator[Figure]:
    for rows, grouped in ((45, False), (1000, False), (200, True)):
        for name, share in cases.coverage(_CHEAPER * flags.draws, rows, grouped).items():
            target = (0.93, 0.98) if name == "accuracy" and not grouped else (0, 1)
            where = f"{rows:,} rows in 10 groups" if grouped else f"{rows:,} test rows"
            yield Figure(f"{METRICS[name].title} is covered, {where}", share, *target)


def pairs(flags: argparse.Namespace) -> Iterator[Figure]:
    for rows, learners in ((105, 2), (500, 2), (1000, 5)):
        found = cases.called_worse(flags.draws, rows, [0.8] * learners)
        for name in cases.PAIRED_METRICS:
            what = f"one of {learners} equals is worse by {METRICS[name].title}, {rows:,} rows"
            yield Figure(what, found[f"any by {name}"], most=0.06)
    for accuracy, least in ((0.7, 0.8), (0.75, 0)):
        found = cases.called_worse(flags.draws, 500, [0.85, accuracy])
        for name in cases.PAIRED_METRICS:
            what = f"{accuracy:.0%} is worse than 85% by {METRICS[name].title}, 500 rows"
            yield Figure(what, found[f"last by {name}"], least)


def shuffled(flags: argparse.Namespace) -> Iterator[Figure]:
    names = [name for name in METRICS if name != "balanced_accuracy"]  # the classes are even
    found = cases.beats_baseline(flags.draws, 350, names, size=7, seed=_FRESH_SEED)
    for name, share in found.items():
        yield Figure(f"noise beats the baseline by {METRICS[name].title}", share, most=0.06)
    found = cases.beats_baseline(flags.draws, 350, ["log_loss"], signal=0.4)
    yield Figure("a weak signal beats the baseline by log loss", found["log_loss"])


def splits(flags: argparse.Namespace) -> Iterator[Figure]:
    draws = flags.draws // _DEARER
    found = changed_without_cause(2 * draws, _FRESH_SEED)
    yield Figure("independent rows: the split is changed", found["changed"], most=0.03)
    yield Figure("independent rows: a second score is told", found["asked"])
    for kind, make in ({"independent": independent} | RELATED).items():
        found = honest_scores(draws, _FRESH_SEED, make)
        yield Figure(f"{kind}: a random split's interval holds", found["held at random"])
        if kind in RELATED:
            yield Figure(f"{kind}: a random split is inflated", found["inflated"])
            yield Figure(f"{kind}: of those, split truly or both told", found["noticed"], 0.9)
        yield Figure(f"{kind}: the default interval holds", found["held"], 0.88)


def codes(flags: argparse.Namespace) -> Iterator[Figure]:
    for make in (one_label.codes, one_label.patients):
        for what, share in one_label.told_apart(flags.draws // 2, _FRESH_SEED, make).items():
            yield Figure(f"{make.__name__}: {what}", share)


def gaps(flags: argparse.Namespace) -> Iterator[Figure]:
    draws = flags.draws // _DEARER
    for label in snapshots.LABELS:
        for what, share in snapshots.honest_snapshots(draws // 2, _FRESH_SEED, label).items():
            yield Figure(f"{label}: {what}", share)
        found = snapshots.honest_snapshots(draws // 2, _FRESH_SEED, label, is_short=True)
        for what, share in found.items():
            yield Figure(f"{label}, in a short table: {what}", share)
    panels = (RELATED["panel"], snapshots.daily_sales, snapshots.monthly_sales)
    for make in (independent, RELATED["log"], *panels):
        share = snapshots.needless_gaps(draws, _FRESH_SEED, make)
        yield Figure(f"{make.__name__}: is taken to look ahead", share, most=0.05)


def forward(flags: argparse.Namespace) -> Iterator[Figure]:
    for rows in (150, 600, 3000):
        for case, share in forward_wins(flags.draws, _FRESH_SEED, rows).items():
            target = (0, 0.06) if case.startswith("shuffled") else (0.9, 1)
            yield Figure(f"beats the baseline, {rows:,} rows, {case}", share, *target)
    names = ["log_loss", "accuracy", "roc_auc"]
    found = cases.beats_baseline(
        flags.draws // 2, 350, names, size=7, seed=_FRESH_SEED, forward=True
    )
    for name, share in found.items():
        yield Figure(f"a search on noise beats the baseline, {METRICS[name].title}", share, 0, 0.06)
    for kind in ("log", "panel"):
        found = later_coverage(flags.draws // 10, _FRESH_SEED, RELATED[kind])
        yield Figure(f"{kind}: --coverage 0.9 holds of later rows", found["auto"], 0.88)
        yield Figure(f"{kind}: the same with --split random", found["random"])


def diff(flags: argparse.Namespace) -> Iterator[Figure]:
    for rows in (105, 500, 2000):
        for what, share in cases.called_different(flags.draws, rows).items():
            yield Figure(f"equals differ on the {what}, {rows:,} rows", share, most=0.06)
    for what, share in cases.called_different(flags.draws, 500, (0.85, 0.75)).items():
        yield Figure(f"75% differs from 85% on the {what}, 500 rows", share)


def numbers(flags: argparse.Namespace) -> Iterator[Figure]:
    for noise in NOISE:
        for rows in (45, 1000):
            for name, share in regression_coverage(_CHEAPER * flags.draws, rows, noise).items():
                yield Figure(f"{name} is covered, {noise}, {rows:,} test rows", share, 0.9)
        for what, share in regression_verdicts(flags.draws, 350, noise).items():
            yield Figure(f"{what}, {noise}", share, most=0.06)


def coverage(flags: argparse.Namespace) -> Iterator[Figure]:
    for family, params in (("logistic", {}), ("linear", {}), ("xgboost", {"rounds": 30})):
        for rows, asked in ((150, 0.9), (1000, 0.9), (1000, 0.8)):
            found = conformal_coverage(flags.draws // 10, rows, asked, family, params)
            for task, share in found.items():
                what = f"covered, {family}, {task}, {rows:,} rows"
                yield Figure(what, share, asked - 0.02, asked + 0.02)


def in_use(flags: argparse.Namespace) -> Iterator[Figure]:
    for rows in (500, 5000):
        for task, share in false_segments(flags.draws, rows).items():
            yield Figure(f"a false weak segment, {task}, {rows:,} rows", share, most=0.06)
    for trained_rows in (300, 5000):
        for batch in (1, 30, 500, 100_000):
            found = drift_alarms(flags.draws // (5 if batch > 500 else 1), trained_rows, batch)
            what = f"false drift, {batch:,} rows after a table of {trained_rows:,}"
            yield Figure(what, found["any"], most=0.05)
        found = drift_alarms(flags.draws, trained_rows, 500, rise=1.3)
        yield Figure(f"a 30% rise is caught, a table of {trained_rows:,}", found["price"], 0.95)


def promotion(flags: argparse.Namespace) -> Iterator[Figure]:
    models = round(flags.draws**0.5)  # whose ordered pairs are about as many as the draws
    for make, linear in ((leavers, "logistic"), (yields, "linear")):
        for family in (linear, "lightgbm", "mlp"):
            for later in (300, 3000):
                share = promoted(make, family, (1500, 1500), later, models)
                what = f"an equal {family} is promoted, {make.__name__}, {later:,} later rows"
                yield Figure(what, share, most=0.06)
            share = promoted(make, family, (300, 3000), 3000, models // 2)
            yield Figure(f"{family} on ten times the rows is promoted, {make.__name__}", share)
        for family in ("mlp", "forest"):
            share = won_by_seed(make, family, models // 2)
            yield Figure(f"a seed of {family} is called better, {make.__name__}", share, most=0.06)


def evaluate(flags: argparse.Namespace) -> Iterator[Figure]:
    for name, pool in real_errors.real_pools().items():
        for sizes in ((300, 300), (45, 1000), (1000, 100)):
            verdicts = real_errors.later_verdicts(pool, flags.draws, 1, sizes, _FRESH_SEED)
            what = f"{name}, equal, {sizes[0]:,} rows then and {sizes[1]:,} now"
            yield Figure(
                f"{what}: worse or better", verdicts["worse"] + verdicts["better"], 0, 0.06
            )
            yield Figure(f"{what}: holds", verdicts["holds"])
        for factor, least in _LARGER_ERRORS:
            if pool.can_worsen(factor, pool.task.plain_metric.name):
                verdicts = real_errors.later_verdicts(pool, flags.draws, factor, seed=_FRESH_SEED)
                yield Figure(f"{name}, {factor} times the error: worse", verdicts["worse"], least)
                yield Figure(f"{name}, {factor} times the error: holds", verdicts["holds"], 0, 0.06)


def leaderboard(flags: argparse.Namespace) -> Iterator[Figure]:
    draws = flags.draws // 2
    for name, pool in real_errors.real_pools().items():
        for folds in ("random", "forward"):
            is_forward = folds == "forward"
            worse = real_errors.leaderboard_verdicts(pool, draws, 6, 1.5, is_forward, _FRESH_SEED)
            what = f"{name}, {folds} folds"
            yield Figure(f"{what}: any of six equals is worse", worse["an equal"], most=0.06)
            if pool.can_worsen(1.5, pool.task.loss.name):
                for kind in ("noisy", "dull"):
                    yield Figure(f"{what}: 1.5 times the loss, {kind}, is worse", worse[kind], 0.9)
        share = real_errors.equals_told_apart(pool, flags.draws, _FRESH_SEED)
        yield Figure(f"{name}: equals differ on 300 test rows", share, most=0.06)


def rmse(flags: argparse.Namespace) -> Iterator[Figure]:
    results = []
    for name, pool in real_errors.real_pools().items():
        if not pool.task.classes:
            held, upper_end = real_errors.rmse_intervals(pool, _CHEAPER * flags.draws, _FRESH_SEED)
            results.append((held, upper_end))
            yield Figure(f"{name}: RMSE's interval holds", held)
            yield Figure(f"{name}: its upper end exceeds RMSE by", upper_end - 1)
    helds, upper_ends = zip(*results, strict=True)
    yield Figure("over the tables, it holds", mean(helds), least=0.9)
    yield Figure("over the tables, its upper end exceeds RMSE by", median(upper_ends) - 1, 0, 0.35)


def forecasts(flags: argparse.Namespace) -> Iterator[Figure]:
    for name, about in real_forecasts.series_tables().items():
        backtests = real_forecasts.backtests(about, flags.draws // 10, _FRESH_SEED)
        beats = real_forecasts.beats_naive(backtests, _FRESH_SEED)
        yield Figure(f"{name}: two thirds of naive's error beats it", beats["two thirds"], 0.8)
        yield Figure(f"{name}: an equal beats naive", beats["equal"], most=0.06)
        verdicts = real_forecasts.later_forecasts(backtests, flags.draws, 1, _FRESH_SEED)
        changed = verdicts["worse"] + verdicts["better"]
        yield Figure(f"{name}, equal: worse or better", changed, most=0.06)
        yield Figure(f"{name}, equal: holds", verdicts["holds"])
        for factor, least in _LARGER_ERRORS:
            verdicts = real_forecasts.later_forecasts(backtests, flags.draws, factor, _FRESH_SEED)
            yield Figure(f"{name}, {factor} times the error: worse", verdicts["worse"], least)
            yield Figure(f"{name}, {factor} times the error: holds", verdicts["holds"], 0, 0.06)


CASES = {
    case.__name__: case
    for case in (
        splits,
        codes,
        gaps,
        forward,
        intervals,
        pairs,
        shuffled,
        diff,
        numbers,
        coverage,
        in_use,
        promotion,
        evaluate,
        leaderboard,
        rmse,
        forecasts,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--draws", type=int, default=500)

    flags = parser.parse_args()
    print("| what | share of draws | target |\n|---|---|---|")
    met = True
    with threadpool_limits(1):
        for name in flags.cases:
            for figure in CASES[name](flags):
                print(figure, flush=True)
                met &= figure.met
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
