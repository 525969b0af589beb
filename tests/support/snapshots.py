"""Weekly rows of customers, labelled by orders that lie ahead and are pure chance."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view


def snapshots(label="lapses", ahead=6, count=150, weeks=40):
    random = np.random.default_rng(0)
    chance = {"lapses": 0.7 / ahead, "spend": 0.8, "cancels": 0.03}[label]
    orders = random.random((weeks + ahead, count)) < chance
    amounts = orders * random.lognormal(3, 1, orders.shape)
    spend = sliding_window_view(amounts, ahead, axis=0).sum(axis=2)[:weeks].ravel()
    week, who = np.indices((weeks, count)).reshape(2, -1)
    table = pd.DataFrame(
        {
            "customer": [f"C{number}" for number in who],
            "date": pd.Timestamp("2023-01-02") + pd.to_timedelta(7 * week, "D"),
            "age": random.uniform(20, 80, count)[who],
            "income": random.lognormal(10, 1, count)[who],
            "y": spend.round(2) if label == "spend" else spend > 0,
        }
    )
    if label == "cancels":  # the first event ends a customer's rows
        return table[(orders.cumsum(axis=0) - orders)[:weeks].ravel() == 0]
    return table
