"""A made-up table of customers who may leave, and one of houses with a price."""

import numpy as np
import pandas as pd
from scipy.special import expit


def customers(rows: int = 1200, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    contract = random.choice(["monthly", "one year", "two years"], rows, p=[0.5, 0.3, 0.2])
    tenure, price = random.integers(1, 72, rows), random.gamma(9, 7, rows).round(2)
    risk = -1.5 + 1.5 * (contract == "monthly") - tenure / 40 + (price - 63) / 14
    return pd.DataFrame(
        {
            "customer": [f"C{seed}-{number:05}" for number in range(rows)],
            "contract": contract,
            "tenure": tenure,
            "price": price,
            "region": random.choice(["north", "south", "west"], rows),
            "churn": np.where(random.random(rows) < expit(risk), "yes", "no"),
        }
    )


def houses(rows: int = 600, seed: int = 0) -> pd.DataFrame:
    """The price is skewed, and its noise grows with it."""
    random = np.random.default_rng(seed)
    area, age = random.lognormal(4.5, 0.5, rows).round(1), random.integers(0, 90, rows)
    town = random.choice(["coast", "hills", "plain"], rows)
    price = 2000 * area * np.exp(0.5 * (town == "coast") - age / 150 + random.normal(0, 0.15, rows))
    return pd.DataFrame({"area": area, "age": age, "town": town, "price": price.round()})
