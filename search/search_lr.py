"""Search gradient descent's learning rate by cross-validation, with every trial in MLflow."""

import optuna

from trialbook.cli import Script


def space(trial: optuna.Trial) -> dict[str, float]:
    return {"lr": trial.suggest_float("lr", 1e-3, 30, log=True)}


if __name__ == "__main__":
    Script(__doc__).search("gd", space)
