"""Search XGBoost's eta and max_depth by cross-validation, with every trial in MLflow.

The number of rounds is not sampled: each trial boosts until its folds stop improving.
"""

import optuna

from trialbook.cli import Script


def space(trial: optuna.Trial) -> dict[str, float]:
    return {
        "eta": trial.suggest_float("eta", 0.02, 1, log=True),
        "max_depth": trial.suggest_int("max_depth", 1, 10),
    }


if __name__ == "__main__":
    Script(__doc__).search("xgboost", space)
