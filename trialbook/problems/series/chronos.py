"""Forecasts by Chronos-2 (Ansari et al., 2025), a pretrained network that needs no fit.

It reads each series' recent values alone, with the known columns and the holidays beside them.
"""

import warnings
from functools import cache
from typing import Any

import numpy as np

from trialbook.errors import InputError
from trialbook.problems.series.chronos_weights import Chronos
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.holidays import holiday_share
from trialbook.problems.series.past import Targets

_MOST_STEPS = 1024  # that it reads; its time grows with them
_STEPS_A_TOKEN = 16
_WINDOWS_AT_ONCE = 1000
_COLUMNS_A_BATCH = 64  # each attends to all others of its batch, so larger ones are slower


def chronos_forecasts(history: History, design: Design, targets: Targets) -> np.ndarray:
    """Give a forecast for each target, or NaN where its series has had no value of late."""
    assert design.chronos
    pipeline = _pipeline(design.chronos)
    columns = _known_columns(history, design)
    forecasts = np.full(len(targets.series), np.nan)
    for batch in targets.by_window(_WINDOWS_AT_ONCE):
        pairs = zip(batch.series, batch.origins, strict=True)
        inputs = [_input(history, columns, *pair, design.horizon) for pair in pairs]
        pasts = [given["target"] for given in inputs]
        # The network counts in single precision, so a series' level is taken off first.
        levels = np.array([past[~np.isnan(past)][:1].sum() for past in pasts])
        for given, level in zip(inputs, levels, strict=True):
            given["target"] = given["target"] - level
        quantiles = _quantiles(pipeline, inputs, design.horizon) + levels[:, None, None]

        never_negative = np.array([not (past < 0).any() for past in pasts])
        quantiles[never_negative] = quantiles[never_negative].clip(0)
        quantiles[[np.isnan(past).all() for past in pasts]] = np.nan
        points = _weights(np.array(pipeline.quantiles), design.medians) @ quantiles
        forecasts[batch.rows] = points[batch.window, targets.steps[batch.rows] - 1]
    return forecasts


def tokens_of(history: History, design: Design, targets: Targets) -> np.ndarray:
    """Count the network's work on each window: a token for every 16 steps of each column."""
    _, first = np.unique(targets.window_numbers, return_index=True)
    starts = np.argmax(~np.isnan(history.values), axis=1)[targets.series[first]]
    read = (targets.origins[first] + 1 - starts).clip(1, _MOST_STEPS)
    tokens = np.ceil(read / _STEPS_A_TOKEN) + 1 + np.ceil(design.horizon / _STEPS_A_TOKEN)
    return tokens * (1 + len(_free_columns(design)) + bool(design.holidays))


def has_gpu(device: str) -> bool:
    import torch

    return torch.cuda.device_count() > (torch.device(device).index or 0)


@cache
def _pipeline(chronos: Chronos) -> Any:
    folder = chronos.folder
    from chronos import Chronos2Pipeline
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    # A model that was made on a GPU serves without one too.
    device = chronos.device if chronos.device != "cpu" and has_gpu(chronos.device) else "cpu"
    try:
        return Chronos2Pipeline.from_pretrained(folder, device_map=device)
    except Exception as error:  # each library that reads a part of it has errors of its own
        raise InputError(
            f"{chronos.name} cannot be loaded as Chronos-2 ({type(error).__name__}). Give "
            "--chronos the weights of such a model, or leave it out."
        ) from None


def _free_columns(design: Design) -> list[str]:
    """It cannot obey --monotone, so it is not shown those columns."""
    return [column.name for column in design.layout.known if column.name not in design.monotone]


def _known_columns(history: History, design: Design) -> dict[str, np.ndarray]:
    """Give (series, steps) arrays, under keys that no name of the user's can clash with."""
    columns = {}
    for number, name in enumerate(_free_columns(design)):
        values = history.varying[name]
        if name in history.levels:
            words = np.array([*history.levels[name], ""])
            values = words[np.nan_to_num(values, nan=-1).astype(int)]
        elif design.known_values[name].blank_share > 0.5:  # as where only promotions are marked
            values = np.nan_to_num(values)
        columns[f"known {number}"] = values
    if design.holidays:
        share = holiday_share(history, design)
        columns["holidays"] = np.broadcast_to(share, history.row_numbers.shape)
    return columns


def _input(
    history: History, columns: dict[str, np.ndarray], series: int, origin: int, horizon: int
) -> dict[str, Any]:
    end = origin + 1
    start = max(end - _MOST_STEPS, 0)
    start += int(np.argmax(~np.isnan(history.values[series, start:end])))
    past = slice(start, end)
    ahead = slice(end, end + horizon)
    return {
        "target": history.values[series, past],
        "past_covariates": {name: values[series, past] for name, values in columns.items()},
        "future_covariates": {name: values[series, ahead] for name, values in columns.items()},
    }


def _quantiles(pipeline: Any, inputs: list[dict[str, Any]], horizon: int) -> np.ndarray:
    """Give (windows, quantiles, steps). A batch is padded, so it gets windows of like length."""
    order = np.argsort([len(given["target"]) for given in inputs], kind="stable")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a very long horizon, which the backtests judge
        answers = pipeline.predict([inputs[at] for at in order], horizon, _COLUMNS_A_BATCH)
    return np.array([answer[0].numpy() for answer in answers], float)[np.argsort(order)]


def _weights(shares: np.ndarray, medians: bool) -> np.ndarray:
    """An expected value is the mean of the quantiles, each for the shares nearest to it.

    Those at 1% and 99% are left out. They lie so far out that slow items would sell twice as much.
    """
    if medians:
        return np.isclose(shares, 0.5) * 1.0
    inner = shares[1:-1]
    return np.pad(np.diff([0, *(inner[1:] + inner[:-1]) / 2, 1]), 1)
