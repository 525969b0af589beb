"""What must hold for every family, task and pair of options. `design.py` chooses the cases.

For a longer run, set INVARIANT_SEEDS=10.
"""

import json
import re
from itertools import combinations
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import trialbook
from tests.invariants.design import SEEDS, TARGET, TASKS, cases_of, possible_pairs
from trialbook.reporting.wording import wording_of

UNIT = 1024  # a power of two, so that no rounding moves a tree's split


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", TASKS)
def test_every_pair_of_options_is_tried(task, seed):
    cases = cases_of(task, seed).values()
    tried = {frozenset(pair) for case in cases for pair in combinations(case.options, 2)}
    assert len(tried) > 50
    assert tried == possible_pairs(task)


def answers_of(frame):
    return frame.filter(regex="^(prediction|probability_)").reset_index(drop=True)


def assert_same_answers(found, expected, within=1e-7):
    pd.testing.assert_frame_equal(
        answers_of(found), answers_of(expected), check_dtype=False, rtol=1e-5, atol=within
    )


def scores_of(result):
    return {name: value for name, value in result.metrics.items() if name.startswith("test_")}


def test_rows_of_weight_0_and_the_weights_unit_change_nothing(run):
    weights = run.rows.get("weight", 1)
    wild = run.rows.sample(25, random_state=0).assign(size=1e6, grade="void", weight=0)
    wild[TARGET] = "other" if run.result.classes else 999_999.0
    rows = pd.concat([run.rows.assign(weight=2 * weights), wild]).sort_index(kind="stable")
    again = run.again(rows, weight="weight")
    assert_same_answers(again.test_predictions, run.stored)
    assert scores_of(again) == pytest.approx(scores_of(run.result), rel=1e-5, abs=1e-7)


def test_other_names_and_another_unit_change_only_those(run):
    names = {"size": "größe [m²]", "rate": "z<1", "grade": "A.b", "opened": "開店", TARGET: "Y"}
    labels = {"fraud": "a 'fraud'", "ok": "ñ/a"}  # in the same order, which the split goes by
    rows = run.rows.rename(columns=names)
    rows["Y"] = rows["Y"].map(labels) if run.result.classes else rows["Y"] * UNIT
    options = json.dumps(run.case.options | {"target": TARGET})
    for old, new in names.items():
        options = options.replace(f'"{old}"', json.dumps(new))
    options = json.loads(options)
    if "derive" in options:
        options["derive"] = {"net": '"größe [m²]" * (1 - "z<1")'}
    found = answers_of(run.again(rows, **options).test_predictions)
    for old, new in labels.items():
        found = found.replace(re.escape(new), old, regex=True)
        found = found.rename(columns={f"probability_{new}": f"probability_{old}"})
    if run.result.classes:
        assert_same_answers(found, run.stored)
    else:  # a logarithm rounds differently, and a solver then stops elsewhere within its tolerance
        assert_same_answers(found / UNIT, run.stored, within=1e-3 * run.rows[TARGET].std())


def test_a_row_gets_one_answer(run):
    rows = run.test_rows.drop(columns=TARGET)
    expected = run.predict(rows)
    if "refit" not in run.case.options:
        assert_same_answers(expected, run.stored)
    assert run.result.model.predict(rows).tolist() == pytest.approx(list(expected["prediction"]))

    percentages = rows["rate"].map("{:.1%}".format, na_action="ignore")
    rows.assign(rate=percentages).to_csv("rows.csv", index=False)
    rows.to_excel("rows.xlsx", index=False)
    rows.to_parquet("rows.parquet")
    rows.to_json("rows.json", orient="records", date_format="iso")
    for file in ("rows.csv", "rows.xlsx", "rows.parquet", "rows.json"):
        assert_same_answers(run.predict(file), expected)

    served = mlflow.pyfunc.load_model(run.result.model_uri)
    records = json.loads(Path("rows.json").read_text())
    assert_same_answers(served.predict(rows[::-1])[::-1], expected)
    alone = pd.concat(served.predict(pd.DataFrame([record])) for record in records[:12])
    assert_same_answers(alone, expected[:12])


def test_evaluating_on_the_test_rows_gives_the_test_metrics(run):
    model = run.result
    if "refit" in run.case.options:  # that model was fitted on them, so they would be left out
        model = run.again(run.rows, refit=False)
        assert scores_of(model) == pytest.approx(scores_of(run.result))
    evaluated = trialbook.evaluate(model.model_uri, run.test_rows, plots=False)
    expected = {k: v for k, v in scores_of(model).items() if not k.endswith(("_low", "_high"))}
    assert {name: evaluated.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert evaluated.verdict in ("holds", "unclear")
    assert ", with hindsight," in str(evaluated)
    assert "hindsight" not in str(model)


def test_every_figure_in_the_verdict_follows_from_the_stored_predictions(run):
    path = mlflow.artifacts.download_artifacts(
        run_id=run.result.run_id, artifact_path="test_predictions.parquet"
    )
    stored = pd.read_parquet(path)
    weights = stored.get("weight", pd.Series(1.0, stored.index))
    recompute = figures_of_classes if run.result.classes else figures_of_numbers
    scores, quality, mistakes = recompute(stored, weights, run)
    assert {name: run.result.metrics[name] for name in scores} == pytest.approx(scores, rel=1e-6)

    # The ends of intervals are held to their coverage by simulation, in the tests of the tasks.
    ends = [value for name, value in run.result.metrics.items() if name.endswith(("_low", "_high"))]
    asked = [value for value in run.case.options.values() if isinstance(value, float)]
    wording = wording_of(run.result._report.evaluated)
    assert_figures(wording.quality(), [len(stored), *scores.values(), *quality, *asked], ends)
    assert_figures(wording.mistakes(), mistakes, [])


def figures_of_classes(stored, weights, run):
    """Give the metrics, the figures of how good it is, and those of its mistakes."""
    is_fraud = stored["true"] == "fraud"
    said_fraud = stored["prediction"] == "fraud"
    chance = stored["probability_fraud"]
    given = {"sample_weight": weights}
    scores = {
        "test_accuracy": reference.accuracy_score(is_fraud, said_fraud, **given),
        "test_roc_auc": reference.roc_auc_score(is_fraud, chance, **given),
    }
    frauds = np.average(is_fraud, weights=weights)
    quality = [frauds, 1 - frauds]  # of always giving one answer
    missed = is_fraud & ~said_fraud
    alarms = ~is_fraud & said_fraud
    if "cost" in run.case.options:
        miss, alarm = map(float, re.findall(r"\d+", run.case.options["cost"]))
        scores["test_cost"] = np.average(miss * missed + alarm * alarms, weights=weights)
        quality += [miss * frauds, alarm * (1 - frauds)]
    if "prediction_set" in stored:
        sets = stored["prediction_set"].str.split("|")
        held = [label in labels for label, labels in zip(stored["true"], sets, strict=True)]
        scores["test_coverage"] = np.average(held, weights=weights)
        quality.append(np.average(stored["prediction_set"].isin(["fraud", "ok"]), weights=weights))
    return scores, quality, [missed.sum(), is_fraud.sum(), alarms.sum(), (~is_fraud).sum()]


def guess_of_baseline(training, level):
    weights = training.get("weight")
    if not level:
        return np.average(training[TARGET], weights=weights)
    if weights is None:
        return np.quantile(training[TARGET], level)
    weights = weights / weights.mean()  # where the level falls between two rows, rounding decides
    return np.quantile(training[TARGET], level, weights=weights, method="inverted_cdf")


def figures_of_numbers(stored, weights, run):
    true = stored["true"]
    said = stored["prediction"]
    given = {"sample_weight": weights}
    scores = {
        "test_mae": reference.mean_absolute_error(true, said, **given),
        "test_rmse": reference.root_mean_squared_error(true, said, **given),
        "test_r2": reference.r2_score(true, said, **given),
    }
    training = run.rows.iloc[run.result._report.evaluated.split.train]
    level = run.case.options.get("quantile")
    guess = guess_of_baseline(training, level or {"mae": 0.5}.get(run.case.options.get("metric")))
    quality = [guess, np.average(abs(true - guess), weights=weights)]
    if level:
        for answers in (said, np.full(len(true), guess)):
            quality.append(reference.mean_pinball_loss(true, answers, alpha=level, **given))
        quality.append(np.average(true <= said, weights=weights))
    if "prediction_low" in stored:
        held = true.between(stored["prediction_low"], stored["prediction_high"])
        scores["test_coverage"] = np.average(held, weights=weights)
        widths = stored["prediction_high"] - stored["prediction_low"]
        quality.append(np.average(widths, weights=weights) / 2)
    sizes = abs(said - true)
    worst = stored.loc[sizes.idxmax()]
    lean = abs(np.average(said - true, weights=weights))
    if "quantile" in run.case.options:
        excess = (true - said)[true > said]
        return scores, quality, [len(excess), excess.mean(), excess.max()]
    return scores, quality, [lean, sizes.quantile(0.9), worst["prediction"], worst["true"]]


def assert_figures(sentences, figures, ends):
    """Each number is one of the figures as rounded there. Those in brackets may be `ends`."""
    assert sentences
    for part in re.split(r"(\(likely .*?\))", " ".join(sentences)):
        allowed = np.array(ends if part.startswith("(likely") else figures, float)
        for digits, percent in re.findall(r"(-?\d[\d,]*(?:\.\d+)?)(%?)", part):
            half_step = 0.5001 * 10.0 ** -len(digits.partition(".")[2])
            shown = allowed * 100 if percent else allowed
            gaps = abs(shown - float(digits.replace(",", "")))
            assert gaps.min() <= half_step, f"{digits}{percent} in {part!r} is none of {allowed}"
