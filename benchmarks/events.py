"""Models of logs beside their peers, the speed of their features, and how far their ranges hold.

    python -m benchmarks.events quality EVENTS --journey FILE [--peer PYTHON SCRIPT]
    python -m benchmarks.events formula_one EVENTS
    python -m benchmarks.events features EVENTS --journey FILE --peer PYTHON SCRIPT
    python -m benchmarks.events growth [--events N ...]
    python -m benchmarks.events ranges [--logs N]
    python -m benchmarks.events leaks [--logs N]

EVENTS is a folder with CDNOW_master.txt and f1/, and FILE has Complete Journey's transactions. The
peers' SCRIPT takes a log and prints each one's scores. Every model is trained before a cut-off and
scored on what follows, by labels that are worked out here.
"""

import argparse
import json
import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score, root_mean_squared_error

import trialbook
from benchmarks.processes import TRIALBOOK, peak_gib, timed
from benchmarks.simulations.shop import START, shop
from trialbook.fitting.precedent import FRESH_START
from trialbook.problems.events.opening import open_log
from trialbook.related.catalogue import Catalogue
from trialbook.settings import Settings
from trialbook.sql.engine import connect

LAPSE = "count(*) = 0"


class Job(NamedTuple):
    name: str
    file: Path
    entity: str
    time: str
    amount: str
    days: int
    as_of: str

    @property
    def options(self) -> dict[str, Any]:
        return {"entity": self.entity, "time": self.time, "horizon": f"{self.days}d"}

    def spent(self) -> pd.Series:
        """Give what each known entity spends in the horizon; NaN where it has no row."""
        log = pd.read_parquet(self.file)
        days = (log[self.time] - pd.Timestamp(self.as_of)) / pd.Timedelta(days=1)
        window = log[(days >= 0) & (days < self.days)]
        known = np.unique(log[self.entity][days < 0])
        return window.groupby(self.entity)[self.amount].sum().reindex(known)


def jobs(args: argparse.Namespace) -> Iterator[Job]:
    """The first two are those that the features were designed on."""
    cdnow = pd.read_csv(args.events / "CDNOW_master.txt", sep=r"\s+", parse_dates=["date"])
    cdnow.to_parquet("cdnow.parquet")
    first = Job(
        "CDNOW", Path("cdnow.parquet"), "customer_id", "date", "dollar_value", 90, "1998-04-01"
    )
    second = Job(
        "Complete Journey",
        args.journey,
        "household_id",
        "transaction_timestamp",
        "sales_value",
        28,
        "2017-11-01",
    )
    yield from (first, second)
    yield first._replace(days=30, as_of="1998-01-15")
    yield second._replace(days=14, as_of="2017-08-16")
    shops = [
        (2027, 8000, 0.3, "2024-03-01"),
        (2028, 4000, 0.3, "2023-10-15"),
        (2029, 4000, 0, "2024-01-15"),
    ]
    for seed, customers, season, as_of in shops:
        file = Path(f"shop_{seed}.parquet")
        shop(seed, customers, season=season)["orders"].to_parquet(file)
        name = f"a made-up shop with a season of {season}"
        yield Job(name, file, "customer", "date", "amount", 90, as_of)


def quality(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for job in list(jobs(args))[args.first : args.last]:
        spent = job.spent()
        row: dict[str, Any] = {"log": job.name, "days": job.days}
        for score, outcome in {"auc": LAPSE, "rmse": f"sum({job.amount})"}.items():
            options = job.options
            options.update(outcome=outcome, as_of=job.as_of, seed=args.seed)
            result = trialbook.compare(job.file, **options, plots=False)
            answers = result.model.predict(job.file, as_of=job.as_of).set_index(job.entity)
            answers = answers.loc[spent.index]
            if score == "auc":
                row[score] = roc_auc_score(spent.isna(), answers["probability_True"])
            else:
                row[score] = root_mean_squared_error(spent.fillna(0), answers["prediction"])
        yield row | (peer_scores(args.peer, job) if args.peer else {})


def peer_scores(peer: list[str], job: Job) -> dict[str, Any]:
    flags = [f"--{name.replace('_', '-')}={getattr(job, name)}" for name in job._fields[2:]]
    return timed(*peer, job.file.resolve(), *flags).result


def formula_one(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Learn up to 2009, and score 40 windows from 2010 on, of the drivers who race in each."""
    folder = args.events / "f1"
    dates = pd.read_csv(folder / "races.csv", parse_dates=["date"])[["raceId", "date"]]
    tasks = [
        (
            "not finishing",
            "results",
            "bool_or(statusId <> 1)",
            30,
            lambda rows: (rows["statusId"] != 1).any(),
        ),
        (
            "top three",
            "qualifying",
            "min(position) <= 3",
            30,
            lambda rows: rows["position"].min() <= 3,
        ),
        (
            "position",
            "results",
            "avg(positionOrder)",
            60,
            lambda rows: rows["positionOrder"].mean(),
        ),
    ]
    for name, table, outcome, days, label_of in tasks:
        log = folder / f"{table}.csv"
        related = sorted(folder.glob("*.csv"))
        question = {"entity": "driverId", "time": "date", "horizon": f"{days}d", "outcome": outcome}
        options: dict[str, Any] = question | {"as_of": "2010-01-01", "seed": args.seed}
        model = trialbook.compare(log, related=related, plots=False, **options).model
        events = pd.read_csv(log).merge(dates)
        scored = []
        for cutoff in pd.date_range("2010-01-01", periods=40, freq=f"{days}D"):
            window = events[
                events["date"].between(cutoff, cutoff + pd.Timedelta(days=days), "left")
            ]
            if len(window):
                answers = model.predict(log, related=related, as_of=cutoff).set_index("driverId")
                labels = window.groupby("driverId").apply(label_of).rename("true")
                scored.append(answers.join(labels, how="inner"))
        rows = pd.concat(scored)
        if "probability_True" in rows:
            score = {"auc": roc_auc_score(rows["true"], rows["probability_True"])}
        else:
            score = {"mae": (rows["true"] - rows["prediction"]).abs().mean()}
        yield {"task": name, "rows": len(rows)} | score


_PEER_FEATURES = """
import runpy, sys, time, json, pandas as pd
script, file, entity, when, amount, *cutoffs = sys.argv[1:]
by_featuretools = runpy.run_path(script)["by_featuretools"]
log = pd.read_parquet(file).rename(columns={entity: "entity", when: "time", amount: "amount"})
log = log.sort_values("time")
started = time.perf_counter()
widths = [by_featuretools(log, pd.Timestamp(cutoff)).shape[1] for cutoff in cutoffs]
print(json.dumps({"seconds": time.perf_counter() - started, "features": widths[0]}))
"""


def features(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Time every feature of every entity at the peers' seven cut-offs, with the log in memory."""
    for job in list(jobs(args))[:2]:
        back = [0, *(job.days + job.days * step // 3 for step in range(6))]
        cutoffs = pd.Timestamp(job.as_of) - pd.to_timedelta(back, "D")
        settings = Settings.of(job.options | {"outcome": f"sum({job.amount})", "as_of": job.as_of})
        with connect() as connection:
            started = time.perf_counter()
            log, use, *_ = open_log(connection, job.file, settings, FRESH_START)
            read = time.perf_counter()
            steps = log.design.clock.steps(cutoffs).astype(int)
            catalogue = Catalogue(log.store, log.design, steps.max(), use.allows).features()
            log.features(log.subjects_at(steps), catalogue)
            seconds = time.perf_counter() - read
        python, script = args.peer
        peer = timed(
            python, "-c", _PEER_FEATURES, script, job.file.resolve(), *job[2:5], *cutoffs
        ).result
        ours = {"features": len(catalogue), "seconds": seconds, "reading": read - started}
        yield {
            "log": job.name,
            "times faster": peer["seconds"] / seconds,
            "ours": ours,
            "featuretools": peer,
        }


def growth(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Time the whole default command and `predict`, and watch their memory."""
    import pyarrow as pa
    from pyarrow import parquet

    for events in args.sizes:
        file = Path(f"log_{events}.parquet").resolve()
        parts = max(events // 2_500_000, 1)
        customers = events // parts // 50
        writer = None
        for part in range(parts):
            orders = shop(part, customers, visits=0.16)["orders"]
            orders["customer"] += part * customers
            table = pa.Table.from_pandas(orders)
            writer = writer or parquet.ParquetWriter(file, table.schema)
            writer.write_table(table)
        assert writer
        writer.close()
        question = [
            "--entity",
            "customer",
            "--time",
            "date",
            "--horizon",
            "90d",
            "--outcome",
            LAPSE,
        ]
        commands = {
            "compare": ["compare", file, *question, "--register", f"m{events}"],
            "predict": ["predict", f"models:/m{events}/1", file, "--top", "300", "--explain", "2"],
        }
        row: dict[str, Any] = {"events": parquet.read_metadata(file).num_rows}
        for name, words in commands.items():
            started = time.perf_counter()
            gib = peak_gib(*TRIALBOOK, *words)
            row[name] = {"seconds": time.perf_counter() - started, "GiB": gib}
        yield row


def ranges(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Count how often the reported range holds the score of the horizon that follows the log."""
    held: dict[str, list[tuple[bool, float, float]]] = {}
    for seed in range(args.seed, args.seed + args.logs):
        random = np.random.default_rng(seed)
        days = int(random.choice([500, 750, 1100]))
        horizon = int(random.choice([30, 60, 90]))
        size = int(random.choice([400, 1500, 5000]))
        orders = shop(seed, size, days + horizon, season=random.choice([0, 0, 0.3]))["orders"]
        as_of = START + pd.Timedelta(days=days)
        past = orders[orders["date"] < as_of]
        spent = orders[orders["date"] >= as_of].groupby("customer")["amount"].sum()
        outcome = [LAPSE, "sum(amount)"][seed % 2]
        result = trialbook.train(
            "lightgbm" if seed % 4 < 2 else ["logistic", "linear"][seed % 2],
            past,
            entity="customer",
            horizon=f"{horizon}d",
            outcome=outcome,
            plots=False,
        )
        answers = result.model.predict(past, as_of=as_of).set_index("customer")
        for name, score in _scores(answers, spent.reindex(answers.index)).items():
            low, high = (result.metrics[f"test_{name}_{end}"] for end in ("low", "high"))
            miss = abs(score - result.metrics[f"test_{name}"])
            held.setdefault(name, []).append(
                (low <= score <= high, (high - low) / 2 / score, miss / score)
            )
    for name, rows in held.items():
        holds, half_widths, misses = np.array(rows).T
        yield {
            "metric": name,
            "logs": len(rows),
            "held": holds.mean(),
            "median half width": np.median(half_widths),
            "90% of misses within": np.quantile(misses, 0.9),
        }


def leaks(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Count how often a column is left out, under a name that gives nothing away."""
    for size in (100, 500, 3000):
        left_out = []
        for seed in range(args.seed, args.seed + args.logs):
            random = np.random.default_rng(seed)
            tables = shop(seed, size)
            today = tables["customers"].set_index("id")
            is_told = random.random(len(today)) < 0.5
            reasons = pd.Series("price", today.index).where(~today["is_active"] & is_told)
            today["reason for half of those who left"] = reasons

            orders = tables["orders"].set_index(["customer", "date"])
            dates = tables["orders"]["date"]
            age = (dates.max() - dates).dt.days.to_numpy()
            for name, share in {"paid": 0.95, "returned": 0.1}.items():
                is_due = random.uniform(3, 30, len(age)) < age
                orders[name] = is_due & (random.random(len(age)) < share)

            names = {name: f"column {at}" for at, name in enumerate([*today, *orders])}
            log = orders.rename(columns=names).reset_index()
            related = {"customers": today.rename(columns=names).reset_index()}
            question: dict[str, Any] = {"entity": "customer", "horizon": "90d", "outcome": LAPSE}
            checked = trialbook.check(log, related=related, **question)
            found = {
                notice.column for notice in checked.warnings if notice.code == "knows_the_future"
            }
            left_out.append({name: hidden in found for name, hidden in names.items()})
        yield {"customers": size} | pd.DataFrame(left_out).mean().to_dict()


def _scores(answers: pd.DataFrame, spent: pd.Series) -> dict[str, float]:
    if "probability_True" in answers:
        return {
            "roc_auc": roc_auc_score(spent.isna(), answers["probability_True"]),
            "log_loss": log_loss(spent.isna(), answers["probability_True"]),
            "accuracy": accuracy_score(spent.isna(), answers["prediction"]),
        }
    errors = spent.fillna(0) - answers["prediction"]
    return {"rmse": np.sqrt((errors**2).mean()), "mae": errors.abs().mean()}


def main() -> None:
    parts = {
        part.__name__: part for part in (quality, formula_one, features, growth, ranges, leaks)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("events", nargs="?", type=lambda path: Path(path).resolve())
    parser.add_argument("--journey", type=lambda path: Path(path).resolve())
    parser.add_argument("--peer", nargs=2, type=os.path.abspath)
    parser.add_argument("--first", type=int, help="of the logs, from 0")
    parser.add_argument("--last", type=int)
    parser.add_argument(
        "--events", dest="sizes", type=int, nargs="+", default=[5_000_000, 50_000_000]
    )
    parser.add_argument("--logs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=42)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # of drift
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for row in parts[args.part](args):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
