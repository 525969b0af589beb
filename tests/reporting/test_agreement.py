"""No two statements about a run may disagree, whatever its kind.

A run's description has its page's headline, answers, conclusion and warnings.
"""

import html
import re

import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.fitting import mixed_table, numeric_table
from tests.support.series import sales
from trialbook.rounding import shown

SKILL = r"(?<!not )clearly better than guessing|(?<!does not clearly )beats the baseline"
SKILL += r"|forecast of \w+ is better|has learned something"
NO_SKILL = r"not shown to|No model is shown|Nothing forecast|do not show that it|is no model of"
WORSE = r"really worse|worse_than_at_test"
SOUND = r"Keep it|holds up|as well as it did|no worse than it did|better than it did"
CONTRARIES = [
    (SKILL, NO_SKILL),
    (WORSE, SOUND),
    (r"looks no worse|no worse than it did", r"may have got worse|really worse"),
    (r"unclear whether the model|cannot show whether", f"{WORSE}|{SOUND}"),
    (r"Try it|Keep it|that were tried, use", r"Do not rely on it[;. ](?!for)|won the comparison"),
    (r"is now in use", r"stays|not put in use|luck could explain"),
]
QUICK = {"trials": 1, "folds": 4, "plots": False}
LINEAR_AND_TREES = {"families": ["linear", "lightgbm"], **QUICK}


def hours(rows=900):
    """A skewed count that a line cannot follow, so that the mean and the median differ."""
    random = np.random.default_rng(0)
    hour = random.integers(24, size=rows)
    rush = 300 * np.isin(hour, [6, 17])
    return pd.DataFrame({"hour": hour, "trips": random.poisson(20 + rush).astype(float) + 0.5})


def noise(rows=200):
    random = np.random.default_rng(0)
    return pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcy"))


def noisier(factor, rows=600):
    table = numeric_table(rows, seed=1)
    return table.assign(label=table["label"] + factor * np.random.default_rng(0).normal(size=rows))


@pytest.fixture(scope="module")
def results(module_store):
    series = {"time": "day", "target": "units", "series": ["shop"], "horizon": 7}
    prices = trialbook.train("linear", numeric_table(), plots=False, register="prices@live")
    poor = trialbook.train("linear", numeric_table(seed=3), alpha=1e6, plots=False)
    useless = trialbook.train("linear", noise(), plots=False)
    return {
        "skewed": trialbook.compare(hours(), **LINEAR_AND_TREES),
        "noise": trialbook.compare(noise(), **LINEAR_AND_TREES),
        "classes": trialbook.compare(mixed_table(), families=["logistic", "svm"], **QUICK),
        "f1": trialbook.compare(
            mixed_table(classes=2), families=["logistic"], metric="f1_macro", **QUICK
        ),
        "forecast": trialbook.forecast(sales(), **series, **LINEAR_AND_TREES),
        "trained": prices,
        "useless": useless,
        "still useless": trialbook.evaluate(useless.model_uri, noise(2000)[200:], plots=False),
        "holds": trialbook.evaluate(prices.model_uri, noisier(0), plots=False),
        "unclear": trialbook.evaluate(prices.model_uri, noisier(10, rows=8), plots=False),
        "worse": trialbook.evaluate(prices.model_uri, noisier(100), plots=False),
        "refused": trialbook.promote(poor.model_uri, "prices@live", noisier(0), plots=False),
    }


@pytest.fixture(scope="module")
def said(module_store):
    def description(run_id):
        return html.unescape(module_store.get_run(run_id).data.tags["mlflow.note.content"])

    return description


def comparisons(results):
    return [result for result in results.values() if hasattr(result, "leaderboard")]


def test_no_page_says_a_thing_and_its_contrary(results, said):
    pages = [f"{said(result.run_id)} {result}" for result in results.values()]
    pages += [said(row["run_id"]) for result in comparisons(results) for row in result.leaderboard]
    for claim, contrary in CONTRARIES:
        for page in pages:
            assert not (re.search(claim, page) and re.search(contrary, page)), page
        assert any(re.search(contrary, page) for page in pages), contrary


def test_a_winners_own_page_agrees_with_the_comparisons(results, said):
    for result in comparisons(results):
        pages = {row["family"]: said(row["run_id"]) for row in result.leaderboard}
        beats_baseline = bool(re.search(SKILL, said(result.run_id)))
        assert beats_baseline == (result is not results["noise"])
        assert bool(re.search(SKILL, pages[result.family])) == beats_baseline
        assert not re.search(SKILL, pages["baseline"])
    assert not any(re.search(SKILL, said(row["run_id"])) for row in results["noise"].leaderboard)


def test_no_family_is_tied_that_trails_one_that_is_worse(results):
    for result in comparisons(results):
        verdicts = [row["verdict"] for row in result.leaderboard] + ["worse"]
        assert "tied" not in verdicts[verdicts.index("worse") :]
    assert {row["family"]: row["verdict"] for row in results["skewed"].leaderboard}[
        "linear"
    ] == "worse"


def test_doing_nothing_has_one_score(results, said):
    result = results["skewed"]
    (baseline,) = (row["metrics"] for row in result.leaderboard if row["family"] == "baseline")
    (told,) = re.findall(r"Always guessing \S+ is off by (\S+)", said(result.run_id))
    assert told == shown(baseline["test_mae"], 3)


def test_one_model_is_named(results, said):
    result = results["classes"]
    assert re.findall(r"use “(\w+)”", said(result.run_id)) == [result.family]
    assert "use “" not in said(results["noise"].run_id)


def test_each_verdict_on_later_rows_is_the_registrys_too(results, module_store):
    for verdict in ("holds", "unclear", "worse"):
        assert results[verdict].verdict == verdict
    assert "would settle that" in results["unclear"].conclusion
    review, *rest = module_store.get_model_version("prices", "1").description.split("\n\n")
    assert re.match(r"\*\*Evaluation on \S+ worse.\*\* The model is really worse", review)
    assert re.search(rf"\(#/experiments/\d+/runs/{results['worse'].run_id}", review)
    assert "Evaluation on" not in "".join(rest)


def test_a_refused_version_says_why_and_invites_nobody(results, module_store):
    version = module_store.get_model_version("prices", results["refused"].version)
    assert re.match(r"\*\*Promotion on \S+ refused.\*\* The new model", version.description)
    assert results["refused"].run_id in version.description
    assert "Try it" not in version.description


def test_one_key_has_one_meaning_in_every_familys_run(results, module_store):
    for name, loss in (("skewed", "rmse"), ("classes", "log_loss")):
        for row in results[name].leaderboard:
            metrics = module_store.get_run(row["run_id"]).data.metrics
            assert metrics[f"fold_{loss}"] == pytest.approx(metrics[f"cv_{loss}"])
            if "calibration_sharpness" not in metrics:
                assert metrics["eval_loss"] == pytest.approx(metrics[f"test_{loss}"], rel=1e-3)
