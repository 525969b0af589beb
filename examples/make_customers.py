"""Make the tutorial's tables of imaginary customers, in the working folder."""

import numpy as np
import pandas as pd
from scipy.special import expit


def customers(rows: int, seed: int, has_rival: bool) -> pd.DataFrame:
    """Once a rival has opened in the west, the customers there leave more often."""
    random = np.random.default_rng(seed)
    contract = random.choice(["monthly", "one year", "two years"], rows, p=[0.5, 0.3, 0.2])
    region = random.choice(["north", "south", "west"], rows)
    months = random.integers(1, 72, rows)
    price = random.gamma(9, 7, rows).round(2)
    risk = -1.5 + 1.5 * (contract == "monthly") - months / 40 + (price - 63) / 14
    if has_rival:
        risk += 2.5 * (region == "west")
    leaves = random.random(rows) < expit(risk)
    return pd.DataFrame(
        {
            "customer": [f"C{seed}-{number:05}" for number in range(rows)],
            "contract": contract,
            "region": region,
            "months": months,
            "price": price,
            "churn": np.where(leaves, "yes", "no"),
        }
    )


customers(3000, 1, has_rival=False).to_csv("january.csv", index=False)
customers(3000, 2, has_rival=True).to_csv("february.csv", index=False)
customers(3000, 3, has_rival=True).to_csv("march.csv", index=False)
