"""The problems that the contract holds for. A new one joins by an entry in `CASES`.

Each makes its rows by the month. From the month `changed` on, the rule behind the target is
another, so a model that has not learned from those rows is far off.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import trialbook

NEVER = 99
_WEEK = pd.Timedelta(days=7)
_ROWS = 150  # in a month
_SHOPS = list("wxyz")
_QUESTION = {"entity": "customer", "horizon": "7d", "outcome": "avg(y)"}


@dataclass(frozen=True)
class Table:
    name: str
    family: str
    classes: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    split: str = "random"
    ways_in: tuple[str, ...] = ("train", "search", "compare", "auto", "retrain")

    target: ClassVar = "y"
    can_be_exported: ClassVar = True
    leeway: ClassVar = 0  # by which a score may move when its rows are scored again
    related: ClassVar = {}  # the option that every command on new rows needs, if any

    def until(self, month, changed=NEVER):
        """Give all that is known at the end of a month, counted from 1."""
        return self.source(self.months(range(1, month + 1), changed))

    def new_in(self, month, changed=NEVER):
        """Give what `evaluate` and `promote` get for one month."""
        return self.source(self.months([month], changed))

    def months(self, months, changed):
        return pd.concat(
            [self.month(month, month >= changed) for month in months], ignore_index=True
        )

    def month(self, month, has_changed):
        random = np.random.default_rng([month, 1])
        rows = pd.DataFrame({"a": random.normal(size=_ROWS), "b": random.normal(size=_ROWS)})
        signal = (-2 if has_changed else 2) * rows["a"] + rows["b"] + random.normal(0, 0.4, _ROWS)
        if self.split == "time":
            minutes = 30 * 24 * 60 * (month + np.arange(_ROWS) / _ROWS)
            rows["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min")
        return rows.assign(y=self.labels(signal))

    def labels(self, signal):
        if not self.classes:
            return 50 + 10 * signal
        edges = np.linspace(-2, 2, self.classes + 1)[1:-1]
        return np.array(list("vwxyz"))[np.digitize(signal, edges)]

    def source(self, rows):
        return rows

    def edited(self, source, edit):
        return edit(source)

    def served(self, source):
        return source.drop(columns=self.target)

    def request(self, rows):
        return rows

    def blinded(self, source, **options):
        """Make a model without the column that tells most."""
        return self.compare(self.edited(source, lambda rows: rows.drop(columns="a")), **options)

    def compare(self, source, **options):
        given = {"target": self.target, "families": [self.family], "trials": 1, "folds": 3}
        return trialbook.compare(source, **given | self.options | {"plots": False} | options)


@dataclass(frozen=True)
class Series(Table):
    ways_in: tuple[str, ...] = ("compare", "retrain")
    can_be_exported: ClassVar = False

    def until(self, month, changed=NEVER):
        return self.months(range(-2, month + 1), changed)

    def new_in(self, month, changed=NEVER):
        return self.until(month, changed)

    def month(self, month, has_changed):
        """Sales follow an offer that is known ahead."""
        random = np.random.default_rng(month + 10)
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta(28 * month + np.arange(28), "D")
        rows = pd.MultiIndex.from_product([days, _SHOPS], names=["day", "shop"])
        rows = rows.to_frame(index=False).assign(offer=random.normal(size=len(rows)))
        effect = (-10 if has_changed else 10) * rows["offer"]
        return rows.assign(y=100 + effect + random.normal(0, 2, len(rows)))

    def served(self, source):
        is_coming = source["day"] > source["day"].max() - _WEEK
        return source.assign(y=source["y"].mask(is_coming))

    def blinded(self, source, **options):
        return self.compare(source.drop(columns="offer"), known=None, future=None, **options)

    def compare(self, source, **options):
        last_week = source.tail(7 * len(_SHOPS)).drop(columns="y")
        coming = last_week.assign(day=last_week["day"] + _WEEK)
        given = {"time": "day", "series": "shop", "known": "offer", "horizon": 7, "future": coming}
        given |= {"target": "y", "families": [self.family], "trials": 1, "plots": False}
        return trialbook.forecast(source, **given | options)


@dataclass(frozen=True)
class Rates(Table):
    """The problem in the folder `rates`."""

    ways_in: tuple[str, ...] = ("search", "retrain")

    def month(self, month, has_changed):
        random = np.random.default_rng([month, 1])
        rows = pd.DataFrame(
            {"a": random.normal(size=_ROWS), "region": random.integers(0, 9, _ROWS)}
        )
        rows["years"] = random.uniform(1, 5, _ROWS)
        rate = 50 + (-10 if has_changed else 10) * rows["a"] + rows["region"]
        return rows.assign(y=rows["years"] * rate + random.normal(0, 5, _ROWS))

    def source(self, rows):
        regions = pd.DataFrame({"region": range(9), "b": np.linspace(-1, 1, 9)})
        return {"policies": rows, "regions": regions}

    def edited(self, source, edit):
        return source | {"policies": edit(source["policies"])}

    def served(self, source):
        return source["policies"].merge(source["regions"], how="left").drop(columns="y")


@dataclass(frozen=True)
class Events(Table):
    """Each customer has a row a week, whose `y` follows the `a` of the week before."""

    ways_in: tuple[str, ...] = ("retrain",)
    target: ClassVar = None
    can_be_exported: ClassVar = False

    def until(self, month, changed=NEVER):
        rows = self.months(range(-1, month + 1), changed)
        earlier = rows.groupby("customer")["a"].shift(fill_value=0)
        rows["y"] += rows.pop("effect") * earlier
        return rows

    def new_in(self, month, changed=NEVER):
        return self.until(month, changed)

    def month(self, month, has_changed):
        random = np.random.default_rng(month + 10)
        days = pd.Timestamp("2024-01-01") + _WEEK * (4 * month + np.arange(4))
        rows = pd.MultiIndex.from_product([days, range(40)], names=["day", "customer"])
        rows = rows.to_frame(index=False).assign(a=random.normal(size=len(rows)))
        return rows.assign(y=random.normal(100, 2, len(rows)), effect=-10 if has_changed else 10)

    def served(self, source):
        return source


@dataclass(frozen=True)
class Linked(Table):
    """The rows' `b` is in a related table."""

    ways_in: tuple[str, ...] = ("train",)
    can_be_exported: ClassVar = False
    related: ClassVar = {
        "related": {"regions": pd.DataFrame({"id": range(9), "b": np.linspace(-2, 2, 9)})}
    }

    def month(self, month, has_changed):
        rows = super().month(month, has_changed)
        rows["region_id"] = (2 * rows.pop("b") + 4).round().clip(0, 8)
        return rows

    def request(self, rows):
        return {"rows": rows} | self.related["related"]


@dataclass(frozen=True)
class Durations(Table):
    ways_in: tuple[str, ...] = ("train", "retrain")
    can_be_exported: ClassVar = False

    def month(self, month, has_changed):
        rows = super().month(month, has_changed)
        watched = np.random.default_rng([month, 2]).uniform(0, 150, _ROWS)
        lifetimes = rows["y"].clip(1)
        return rows.assign(y=np.minimum(lifetimes, watched), left=lifetimes <= watched)


@dataclass(frozen=True)
class Trial(Table):
    """The offer helps where `a` is high, and harms where it is low."""

    ways_in: tuple[str, ...] = ("search", "retrain")
    can_be_exported: ClassVar = False
    leeway: ClassVar = 0.6  # rows' effects are worked out from the rows that are scored

    def month(self, month, has_changed):
        random = np.random.default_rng([month, 1])
        rows = pd.DataFrame(random.normal(size=(_ROWS, 2)), columns=["a", "b"])
        rows["offer"] = random.integers(0, 2, _ROWS)
        effects = (-10 if has_changed else 10) * rows["a"]
        noise = random.normal(0, 2, _ROWS)
        return rows.assign(y=50 + 5 * rows["b"] + rows["offer"] * effects + noise)


CASES = [
    # These two are one problem and one task, so they share out its ways in.
    Table("two classes", "logistic", classes=2, ways_in=("train", "compare", "auto")),
    Table("many classes", "logistic", classes=4, ways_in=("search", "retrain")),
    # And so do these, but for `train`, whose model is refitted only under a split by time.
    Table("a number", "linear", ways_in=("train", "search", "auto")),
    Table(
        "a log",
        "linear",
        options={"time": "when"},
        split="time",
        ways_in=("train", "compare", "retrain"),
    ),
    Series("series", "linear", split="time"),
    Events("events", "linear", options=_QUESTION, split="time"),
    Linked("linked", "linear", options=Linked.related),
    Durations("durations", "cox", options={"event": "left"}),
    Trial("a trial", "linear", options={"treatment": "offer"}),
    Rates("rates", "linear", options={"note": "rates"}),
]
