import numpy as np
import pandas as pd
import pytest

from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.models.fitted_times import FittedTimes

MONTHS = pd.date_range("2020-01-01", periods=40, freq="MS")
STEPS = np.arange(40.0)


@pytest.mark.parametrize(
    ("times", "gap", "ends"),
    [
        ({"t": MONTHS}, "3 months", "2022-03-01"),
        ({"t": MONTHS}, "3 steps", "3 steps after 2021-12-01"),
        ({"t": 100.0 * MONTHS.year + MONTHS.month}, "3 months", "2022-03-01"),
        ({"y": 1.0 * MONTHS.year, "m": 1.0 * MONTHS.month}, "3 months", "2022-03-01"),
        ({"y": STEPS // 12, "m": STEPS % 12}, "3 steps", "3 steps after 1-11"),
        (
            {"t": pd.Categorical([f"{2010 + at // 4}Q{at % 4 + 1}" for at in range(40)])},
            "9 months",
            "2016-07-01",
        ),
        ({"t": STEPS / 10}, "0.3", "2.6"),
    ],
)
def test_the_gap_after_the_last_fitted_time_is_found_however_times_are_written(times, gap, ends):
    frame = pd.DataFrame(times)
    kinds = {"M": "date", "f": "number", "O": "category"}
    columns = [Column(name, kinds[frame[name].dtype.kind]) for name in frame]
    fitted = FittedTimes.of(TypedRows.of(frame[:24]), columns, gap, [], None)
    # On their own, the four months that follow would pass for a year's quarters.
    overlap = fitted.overlap(TypedRows.of(frame[24:28]), gap)
    assert (overlap.rows.tolist(), overlap.ends) == ([True, True, False, False], ends)
    assert not fitted.overlap(TypedRows.of(frame[30:]), gap).rows.any()
