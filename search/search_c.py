"""Search logistic regression's C by cross-validation, with every trial in MLflow."""

import optuna

from trialbook.cli import Script


def space(trial: optuna.Trial) -> dict[str, float]:
    return {"C": trial.suggest_float("C", 1e-3, 1e4, log=True)}


if __name__ == "__main__":
    Script(__doc__).search("logistic", space)
