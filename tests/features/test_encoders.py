"""Target means, piecewise numbers, text and the time between dates."""

import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.fitting import CLASSIFIERS, context_of, mixed_table, trained
from trialbook.features.encoder import Encoding
from trialbook.inspection.top_words import top_words
from trialbook.models.saved import load_model, save_model

WORDS = ["box", "came", "today", "with", "the", "speaker", "and", "cable", "for", "my", "desk"]


def auc(rows, family="logistic", params=None, **options):
    return trained(rows, family, params, target="label", **options).metrics["test_roc_auc"]


@pytest.mark.parametrize("encoding", ["target", "pairs"])
def test_a_noise_column_of_many_levels_gains_nothing(encoding):
    random = np.random.default_rng(0)
    columns = {name: random.integers(0, 700, 3000).astype(str) for name in "ab"}
    rows = pd.DataFrame(columns).radd("n").assign(label=random.integers(0, 2, 3000))
    evaluated = trained(rows, "logistic", {"category_encoding": encoding})
    assert evaluated.metrics["test_log_loss"] < np.log(2) + 0.01
    fold = context_of(rows).fold(0, Encoding("native", categories=encoding), None)
    assert max(abs(np.corrcoef(column, fold.y)[0, 1]) for column in fold.x.T if column.std()) < 0.08


def test_pairs_find_what_neither_category_tells_alone():
    a, b = np.random.default_rng(0).integers(0, 12, (2, 3000))
    rows = pd.DataFrame({"a": a, "b": b}).astype(str).radd("n").assign(label=(a + b) % 2)
    assert auc(rows) < 0.6 < 0.95 < auc(rows, params={"category_encoding": "pairs"})


def test_piecewise_numbers_let_a_linear_model_bend():
    x = np.random.default_rng(0).normal(size=1000)
    rows = pd.DataFrame({"x": x, "label": np.abs(x) < 0.7})
    assert auc(rows) < 0.6 < 0.95 < auc(rows, params={"number_encoding": "piecewise"})


def reviews(rows=400, good="great", bad="broken", words=WORDS, between=" "):
    random = np.random.default_rng(0)
    label = random.integers(0, 2, rows)
    texts = [
        between.join(random.permutation([*random.choice(words, 8), good if each else bad]))
        for each in label
    ]
    return pd.DataFrame({"review": texts, "label": label})


@pytest.mark.parametrize("family", [name for name in CLASSIFIERS if name != "scorecard"])
def test_a_family_reads_a_table_whose_only_feature_is_text(family, tmp_path):
    evaluated = trained(reviews(), family)
    assert evaluated.metrics["test_roc_auc"] > 0.95
    save_model(evaluated.model, tmp_path / "model")
    again = load_model(tmp_path / "model").predict_proba(reviews().iloc[evaluated.split.test])
    np.testing.assert_allclose(again, evaluated.test.outputs, atol=1e-6)


@pytest.mark.parametrize(
    "script",
    [
        {"good": "很好", "bad": "坏了", "words": [*"盒子今天到货音箱电线桌上"], "between": ""},
        {"good": "отлично", "bad": "сломан", "words": [w.replace("e", "е") for w in WORDS]},
        {"good": "बढ़िया", "bad": "खराब"},
        {"good": ":-)", "bad": ":-("},
        {"good": "⭐", "bad": "⬇"},
    ],
    ids=["Chinese", "Russian", "Hindi", "emoticons", "symbols"],
)
def test_text_in_any_script_is_read(script):
    assert auc(reviews(**script)) > 0.95


def test_the_words_that_count_are_named():
    words = top_words(trained(reviews(), "logistic")).sort_values("effect")["word"].tolist()
    assert (words[0], words[-1]) == ("broken", "great")


def test_text_that_does_not_help_is_left_out_and_identifiers_stay_out():
    rows = mixed_table(400).assign(
        remark=reviews()["review"].sample(frac=1, random_state=0).to_numpy()
    )
    rows["key"] = [f"{label[-1]}K-{at:04}" for at, label in enumerate(rows["label"])]
    used = {each["name"]: each["used"] for each in trialbook.check(rows, target="label").columns}
    assert (used["remark"], used["key"], used["town"]) == (False, False, True)


def test_held_rows_give_no_word_to_the_vocabulary():
    rows = reviews()
    rows.loc[:9, "review"] += " zebra"
    context, held = context_of(rows), np.arange(10)
    with_zebra, without = (
        cache.prepare((np.arange(10, 400), held), Encoding()).x
        for cache in (context, context_of(reviews()))
    )
    assert (with_zebra != without).nnz == 0


def test_rows_without_the_text_get_answers_and_a_warning():
    rows = reviews().assign(x=lambda each: each["label"] + np.sin(each.index))
    model = trained(rows, "logistic", target="label").model
    with pytest.warns(UserWarning, match=r"column_absent.*review"):
        assert len(model.predict(rows[["x"]])) == 400


@pytest.mark.parametrize("options", [{}, {"time": "today"}])
def test_the_days_between_dates_are_a_feature(options):
    random = np.random.default_rng(0)
    today = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 2000, 800), "D")
    days = random.integers(0, 60, 800)
    rows = pd.DataFrame({"today": today, "last order": today - pd.to_timedelta(days, "D")})
    assert auc(rows.assign(label=days > 30), "xgboost", **options) > 0.99


@pytest.mark.parametrize("between", [" ", ",", "|", "; "])
def test_codes_in_one_cell_are_read_as_words(between):
    codes = [f"A{number:03}" for number in range(200)]
    assert auc(reviews(good="E11", bad="E12", words=codes, between=between)) > 0.95
