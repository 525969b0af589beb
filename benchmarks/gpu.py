"""XGBoost on a GPU beside all the CPU's cores: the same trials and final fit on a million rows.

Run `python -m benchmarks.gpu` with XGBoost's GPU build installed. Nothing is tracked.
"""

import argparse
import threading
import time
from dataclasses import replace

import numpy as np

from benchmarks.generated import generated
from trialbook.families.registry import get_family
from trialbook.families.xgboost_booster import BoosterPredictor
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.settings import Settings
from trialbook.tuning.space import Space
from trialbook.tuning.trial import TrialJob


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    dataset = prepare_dataset(generated(parser.parse_args().rows, 50, 20), Settings.of({}))
    stop = threading.Event()
    test = dataset.table.frame.take(dataset.split.test)
    for device in ("cuda", "cpu"):
        context = replace(dataset.job_context(), device=device)
        space = Space.of_family(get_family("xgboost"), context.shape, {}, ())
        for setting in space.first_trials:
            record = TrialJob("xgboost", space.replay(setting))(context, stop).record
            if record.state != "complete":
                raise RuntimeError(record.reason)
            print(
                f"{device}, {context.cores} cores: depth {setting['max_depth']}, "
                f"{record.params['rounds']} rounds: {record.seconds:.1f} s, cv {record.score:.4f}"
            )
        started = time.perf_counter()
        refit = FinalFitJob("xgboost", record.params)(context, stop)
        seconds = time.perf_counter() - started
        (member,) = refit.members
        saved = replace(member, predictor=BoosterPredictor(**member.predictor.state()))
        gap = np.abs(saved.outputs(test) - refit.test_outputs).max()
        print(f"{device}: final fit {seconds:.1f} s; its saved form on the CPU differs by {gap:g}")


if __name__ == "__main__":
    main()
