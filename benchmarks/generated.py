"""Tables of any size, with a signal that trees and linear models can both partly learn."""

import numpy as np
import pandas as pd


def generated(rows: int, columns: int, levels: int = 0) -> pd.DataFrame:
    """With `levels`, the last feature is a category of so many values."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns), np.float32)
    score = x[:, :10] @ np.linspace(1, 0.1, 10) + x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2])
    frame = pd.DataFrame(x, columns=[f"x{n}" for n in range(columns)])
    if levels:
        codes = rng.integers(0, levels, rows)
        score += rng.normal(size=levels)[codes]
        names = [f"place {n}" for n in range(levels)]
        frame[frame.columns[-1]] = pd.Categorical.from_codes(codes, names)
    return frame.assign(label=np.where(score + rng.logistic(size=rows) > 0, "yes", "no"))
