"""Search an estimator of your own: copy this, and change what `build` returns.

The classifier is given prepared rows: numbers imputed and z-scored, categories one-hot.
"""

import optuna
from sklearn.neighbors import KNeighborsClassifier

from trialbook.cli import Script


def build(trial: optuna.Trial) -> KNeighborsClassifier:
    return KNeighborsClassifier(
        n_neighbors=trial.suggest_int("n_neighbors", 1, 50, log=True),
        weights=trial.suggest_categorical("weights", ["uniform", "distance"]),
        p=trial.suggest_categorical("p", [1, 2]),
    )


if __name__ == "__main__":
    Script(__doc__).search(build)
