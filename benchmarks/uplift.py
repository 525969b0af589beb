"""Models of a treatment's effect on made-up trials, beside their peers and beside the truth.

    python -m benchmarks.uplift effects [--seeds N ...]
    python -m benchmarks.uplift verdicts [--trials N] [--first-seed N]

`effects` needs `pip install econml`. Each model is scored on new rows, whose effects are known.
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.dummy import DummyClassifier
from sklearn.metrics import root_mean_squared_error

from benchmarks.simulations.outcomes import trial
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.pipeline.plan import Plan, Untracked
from trialbook.pipeline.searched import FamilyComparison
from trialbook.pipeline.steps import carry_out
from trialbook.problems.interface import problem_asked_for
from trialbook.settings import Settings

NEW_ROWS = 20_000


def designs() -> Iterator[dict[str, Any]]:
    for effect in ("step", "linear", "smooth", "group"):
        yield {"rows": 10_000, "effect": effect}
        yield {"rows": 3000, "effect": effect, "is_amount": True}
    yield {"rows": 10_000, "effect": "same"}
    yield {"rows": 10_000, "effect": "step", "is_amount": True, "treated": 0.15}
    yield {"rows": 10_000, "effect": "smooth", "is_amount": True, "confounding": 1.0}


def ours(table: pd.DataFrame) -> EvaluatedModel:
    """Make the default comparison, without logging it."""
    settings = Settings.of({"target": "bought", "treatment": "offer"})
    plan = Plan(table, settings, FamilyComparison(), problem_asked_for(settings))
    return carry_out(plan, Untracked()).chosen


def peers(table: pd.DataFrame, new: pd.DataFrame, is_random: bool) -> dict[str, np.ndarray]:
    from econml.dml import CausalForestDML

    x, new_x = (
        pd.get_dummies(rows.drop(columns=["offer", "bought"]), dtype=float) for rows in (table, new)
    )
    y = table["bought"]
    answers = []
    for offer in (0, 1):
        rows = table["offer"] == offer
        if y.nunique() == 2:
            classifier = LGBMClassifier(verbose=-1).fit(x[rows], y[rows])
            answers.append(np.asarray(classifier.predict_proba(new_x))[:, 1])
        else:
            regressor = LGBMRegressor(verbose=-1).fit(x[rows], y[rows])
            answers.append(np.asarray(regressor.predict(new_x)))
    small: dict[str, Any] = {"num_leaves": 8, "learning_rate": 0.05, "verbose": -1}
    forest = CausalForestDML(
        model_y=LGBMRegressor(**small),
        model_t=DummyClassifier() if is_random else LGBMClassifier(**small),
        discrete_treatment=True,
        n_estimators=400,
        min_samples_leaf=20,
        cv=5,
        random_state=0,
    )
    forest.fit(y, table["offer"], X=x)
    return {"two models": answers[1] - answers[0], "causal forest": forest.effect(new_x)}


def effects(seeds: list[int]) -> None:
    ratios = []
    for design in designs():
        errors = []
        for seed in seeds:
            table = trial(seed=seed, **design).table
            larger: dict[str, Any] = design | {"rows": NEW_ROWS}
            new = trial(seed=seed + 1000, **larger)
            answers = peers(table, new.table, "confounding" not in design)
            answers["ours"] = ours(table).logged_model.predict(new.table)
            errors.append({t: root_mean_squared_error(new.effects, answers[t]) for t in answers})
        means = pd.DataFrame(errors).mean()
        ratios.append(means["ours"] / means.drop("ours"))
        print(design, means.round(4).to_dict(), ratios[-1].round(2).tolist(), flush=True)
    print(pd.DataFrame(ratios).agg(["mean", "max"]).round(2))


def verdicts(trials: int, first_seed: int) -> None:
    """Count how often targeting is said to pay, and how often the gain's interval holds."""
    sizes = {"none": 2000, "same": 2000, "half": 2000, "step": 10_000, "linear": 10_000}
    for effect, rows in sizes.items():
        outcomes = []
        count = trials if rows < 10_000 else trials // 2
        for seed in range(first_seed, first_seed + count):
            is_amount = rows < 10_000 and seed % 2 == 0
            chosen = ours(trial(rows, seed, effect, is_amount).table)
            new = trial(NEW_ROWS, seed + 100_000, effect, is_amount)
            is_treated = chosen.model.predict(new.table) > 0
            truth = np.mean(is_treated * new.effects) - max(new.effects.mean(), 0)
            low, high = (chosen.metrics[f"test_policy_gain_{end}"] for end in ("low", "high"))
            outcomes.append(
                {
                    "pays": chosen.skill.is_shown,
                    "holds": low - 1e-12 <= truth <= high + 1e-12,
                    "true gain": truth,
                    "half width": (high - low) / 2,
                }
            )
        print(effect, rows, count, pd.DataFrame(outcomes).mean().round(3).to_dict(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["effects", "verdicts"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=2000)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.what == "effects":
        effects(given.seeds)
    else:
        verdicts(given.trials, given.first_seed)


if __name__ == "__main__":
    main()
