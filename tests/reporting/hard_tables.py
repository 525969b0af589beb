"""Small tables that are hard to draw."""

import numpy as np
import pandas as pd

from trialbook.tasks.registry import load_table

LONG = "the amount that the customer was invoiced for in the last financial quarter, number"
MARKUP = "<script>alert(1)</script>"


def _table(labels, columns):
    return load_table(pd.DataFrame(columns | {"label": labels}))


def _draws(classes, rows=240):
    random = np.random.default_rng(0)
    which = np.arange(rows) % len(classes)
    return np.array(classes)[which], which, lambda: which + random.normal(0, 0.7, rows)


def many_classes():
    labels, _, noisy = _draws([chr(ord("A") + k) for k in range(26)], 520)
    return _table(labels, {"x": noisy(), "y": noisy() % 5})


def wide_with_long_names():
    labels, _, noisy = _draws([f"{LONG} {k}" for k in "abc"])
    return _table(labels, {f"{LONG} {i}": noisy() for i in range(60)})


def only_categories():
    labels, _, noisy = _draws(["no", "yes"])
    words = np.array(["low", "middling", "high", None], object)
    return _table(labels, {name: words[noisy().round().astype(int) % 4] for name in "ab"})


def one_feature():
    labels, _, noisy = _draws(["a", "b", "c"])
    return _table(labels, {"x": noisy()})


def dates_and_gaps():
    labels, which, noisy = _draws([0, 1])
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta((90 * noisy()).round(), "D")
    gappy = np.where(np.arange(len(which)) % 7, noisy(), np.nan)
    return _table(labels, {"when": when, "gappy": gappy})


def hostile_text():
    labels, _, noisy = _draws([r"$\frac{a$", "_under", MARKUP, "=1+1"])
    levels = np.array(["$5 to $10", "<b>", "@sum"])[noisy().round().astype(int) % 3]
    return _table(labels, {r"$x^$ \bad": noisy(), "=cmd()": noisy(), f"{MARKUP} kind": levels})


def chinese():
    labels, _, noisy = _draws(["山鸢尾", "变色鸢尾", "维吉尼亚鸢尾"])
    return _table(labels, {"花瓣长度": noisy(), "花瓣宽度": noisy()})
