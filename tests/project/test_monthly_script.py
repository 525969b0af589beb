import os
import subprocess
import sys
from pathlib import Path

import trialbook
from benchmarks.simulations.churn import customers
from tests.conftest import ROOT


def test_a_stale_model_is_replaced_by_the_script(store, monkeypatch):
    def in_new_prices(rows):
        return rows.assign(price=rows["price"] * 1.6)

    trialbook.train("logistic", customers(), register="churn@live", plots=False)
    in_new_prices(customers(seed=1)).to_csv("history.csv", index=False)
    in_new_prices(customers(seed=2)).to_csv("latest.csv", index=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    script = ROOT / "examples" / "monthly.sh"
    words = [script, "churn@live", "history.csv", "latest.csv", "--no-plots"]
    ended = subprocess.run(words, capture_output=True, text=True)

    assert ended.returncode == 0, ended.stderr
    assert "worse_than_at_test" in ended.stderr
    assert store.get_registered_model("churn").aliases == {"live": 2, "previous": 1}
