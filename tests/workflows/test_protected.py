"""--protected keeps columns out, and compares their groups as Fairlearn does."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy import stats

import trialbook
from tests.support import logs
from tests.support.fitting import trained
from trialbook.errors import InputError
from trialbook.inspection.protected import Gap, protected_columns
from trialbook.tracking.fetching import fetch_model

pytestmark = pytest.mark.usefixtures("module_store")


def applicants(rows=2000, seed=0):
    """Experience stands in for age, and nothing for sex."""
    random = np.random.default_rng(seed)
    age = random.choice(["young", "middle", "old"], rows)
    table = pd.DataFrame({"sex": random.choice(["f", "m"], rows), "age": age})
    table["experience"] = random.gamma(4, np.where(age == "young", 1, 4)).round(1)
    table["debt"] = random.normal(size=rows)
    table["weight"] = random.choice([1, 3], rows)
    risk = table["debt"] - table["experience"] / 10 + (table["sex"] == "m")
    return table.assign(refused=risk > random.logistic(size=rows))


@pytest.fixture(scope="module")
def result(module_store):
    options = {"protected": ["SEX", "age"], "derive": {"is_young": "age = 'young'"}}
    return trialbook.train("logistic", applicants(), weight="weight", positive="True", **options)


def groups_of(result, column):
    (own,) = [one for one in result.protected if one["column"] == column]
    return pd.DataFrame(own["groups"]).set_index("value").sort_index()


def columns_of(uri):
    return [column.name for column in fetch_model(uri).model.columns]


def test_the_model_reads_neither_them_nor_what_is_derived_from_them(result):
    assert columns_of(result.model_uri) == ["experience", "debt"]
    again = trialbook.retrain(result.model_uri, applicants(300, 1), plots=False)
    assert columns_of(again.model_uri) == ["experience", "debt"]
    assert len(again.protected) == 2


@pytest.mark.parametrize("column", ["sex", "age"])
def test_the_figures_are_fairlearns(result, column):
    test = result.test_predictions
    rates = {
        "selection_rate": fair.selection_rate,
        "false_positive_rate": fair.false_positive_rate,
        "false_negative_rate": fair.false_negative_rate,
    }

    def by_group(metrics, said):
        return fair.MetricFrame(
            metrics=metrics,
            y_true=test["true"].astype(int),
            y_pred=said * 1,
            sensitive_features=applicants()[column].to_numpy()[test["row"] - 1],
            sample_params={name: {"sample_weight": test["weight"]} for name in metrics},
        ).by_group

    found = groups_of(result, column)
    np.testing.assert_allclose(found[list(rates)], by_group(rates, test["prediction"]))
    mean = {"mean": fair.mean_prediction}
    excess = by_group(mean, test["probability_True"]) - by_group(mean, test["true"])
    np.testing.assert_allclose(found["calibration_error"], excess["mean"])


def test_it_tells_the_gaps_and_the_stand_ins_and_claims_no_fairness(result, module_store):
    of_sex, of_age = result.protected
    assert not of_sex["stand_ins"]
    assert of_sex["roc_auc_of_all_columns"] == pytest.approx(0.5, abs=0.06)
    assert [(one["column"], one["group"]) for one in of_age["stand_ins"]] == [
        ("experience", "young")
    ]
    young = groups_of(result, "age")["selection_rate"]["young"]
    with open(module_store.download_artifacts(result.run_id, "report.html")) as page:
        for text in (result.summary(), page.read()):
            assert f", {young:.1%} for “young” against" in text
            assert "chance too high by, " in text  # for women, whose sex it may not see
            assert "It can guess age from experience." in text
            assert "do not show that the model is fair" in text
    assert (
        len(pd.read_csv(module_store.download_artifacts(result.run_id, "protected_groups.csv")))
        == 5
    )


def test_a_share_has_wilsons_interval_and_copies_of_a_row_do_not_narrow_it():
    rows = applicants(600).drop(columns="weight")
    evaluated = trained(rows, "logistic", protected="sex")
    group = protected_columns(evaluated)[0].groups[0]
    value, low, high, *_ = group.estimates["base_rate"]
    wilson = stats.binomtest(round(value * group.rows), group.rows).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx(tuple(wilson))

    copied = rows.loc[rows.index.repeat(9)].reset_index(names="person")
    evaluated = trained(copied, "logistic", protected="sex", group="person")
    of_copies = protected_columns(evaluated)[0].groups[0].estimates["base_rate"]
    assert of_copies.high - of_copies.low == pytest.approx(high - low, rel=0.15)


def test_a_gap_is_tested_as_scipy_tests_it():
    rows = applicants(600)
    evaluated = trained(rows, "logistic", protected="age")
    (column,) = protected_columns(evaluated)
    ages = rows["age"].to_numpy()[evaluated.split.test]
    old, young = (group for group in column.groups if group.value != "middle")
    said, *_, excess = column.measures
    counts = pd.crosstab(ages, said.values).loc[["old", "young"]]
    by_welch = stats.ttest_ind(
        excess.values[ages == "old"], excess.values[ages == "young"], equal_var=False
    )
    for measure, test in (
        (said, stats.chi2_contingency(counts, correction=False)),
        (excess, by_welch),
    ):
        one_sided = min(Gap(measure, old, young).p_value, Gap(measure, young, old).p_value)
        assert 2 * one_sided == pytest.approx(test.pvalue)


def test_words_stand_in_too():
    rows = applicants(400)
    titles = np.where(rows["sex"] == "f", "Mrs", "Mr")
    rows.insert(0, "name", [f"{title} A{at} B{at}" for at, title in enumerate(titles)])
    evaluated = trained(rows, "logistic", protected="sex", kind={"name": "text"})
    (stand_in,) = protected_columns(evaluated)[0].stand_ins
    assert (stand_in.column, stand_in.roc_auc) == ("name", pytest.approx(1, abs=0.01))


def test_evaluate_recalls_them_with_labels_or_without(result):
    later = applicants(500, 2)
    labelled = trialbook.evaluate(result.model_uri, later, plots=False)
    assert groups_of(labelled, "sex")["rows"].tolist() == later.groupby("sex").size().tolist()
    blind = trialbook.evaluate(
        result.model_uri, later.drop(columns=["refused", "sex"]), plots=False
    )
    said = pd.Series(result.model.predict(later)).groupby(later["age"]).mean()
    assert groups_of(blind, "age")["selection_rate"].tolist() == pytest.approx(said.tolist())
    assert "base_rate" not in groups_of(blind, "age")
    assert [(one.code, one.column) for one in blind.warnings] == [("column_absent", "sex")]
    used = trialbook.evaluate(result.model_uri, later, protected="experience", plots=False)
    assert "The model uses experience." in used.summary()


@pytest.mark.parametrize(("target", "measure"), [("debt", "mae"), ("age", "error_rate")])
def test_numbers_and_many_classes_have_their_own_measures(target, measure):
    family = "linear" if target == "debt" else "logistic"
    rows = applicants(400)
    result = trialbook.train(family, rows, target=target, protected="sex", plots=False)
    test = result.test_predictions
    errors = test["true"] != test["prediction"]
    if target == "debt":
        errors = (test["true"] - test["prediction"]).abs()
    expected = errors.groupby(rows["sex"].to_numpy()[test["row"] - 1]).mean()
    assert groups_of(result, "sex")[measure].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    ("family", "target", "options"),
    [
        ("scorecard", "refused", {"cost": "fn=5,fp=1", "weight": "weight", "max_columns": 2}),
        ("xgboost", "refused", {"group": "branch", "monotone": {"debt": 1}, "coverage": 0.9}),
        ("linear", "experience", {"params": {"target_transform": "log"}, "coverage": 0.8}),
    ],
)
def test_it_holds_beside_other_options_and_in_a_served_model(family, target, options):
    rows = applicants(400).assign(branch=[f"b{at % 40}" for at in range(400)])
    if target == "refused":
        options = options | {"positive": "True"}
    result = trialbook.train(family, rows, target=target, protected="age", plots=False, **options)
    served = mlflow.pyfunc.load_model(result.model_uri)
    assert served.predict(rows.assign(age="young")).equals(served.predict(rows))

    test = result.test_predictions
    answers = test["prediction"].astype(float)
    weights = test.get("weight", pd.Series(1, test.index))
    ages = rows["age"].to_numpy()[test["row"] - 1]
    expected = (answers * weights).groupby(ages).sum() / weights.groupby(ages).sum()
    measure = "mean_prediction" if target == "experience" else "selection_rate"
    assert groups_of(result, "age")[measure].tolist() == pytest.approx(expected.tolist())


def test_no_feature_of_a_log_is_made_of_one():
    orders, related = logs.tables(150)
    orders["sex"] = np.where(orders["customer"] % 2, "f", "m")
    options = {"related": {"customers": related["customers"]}, "protected": ["sex", "plan"]}
    table = logs.dataset_of(orders, related=options["related"]).table
    assert sum("sex" in column.name or "plan" in column.name for column in table.features) > 2
    result = trialbook.train("logistic", orders, **logs.LAPSE, **options, plots=False, refit=False)
    assert not [name for name in columns_of(result.model_uri) if "sex" in name or "plan" in name]
    women = (result.test_predictions["customer"] % 2).sum()
    assert 0.9 * women < groups_of(result, "sex")["rows"]["f"] <= women  # some have no order yet
    later = trialbook.evaluate(result.model_uri, orders, related=options["related"], plots=False)
    assert list(groups_of(later, "plan").index) == ["basic", "plus"]


def test_a_related_tables_column_can_be_protected():
    rows = applicants(400).assign(person_id=np.arange(400) % 50).drop(columns="sex")
    people = pd.DataFrame({"id": range(50), "sex": ["f", "m"] * 25, "height": np.arange(50) % 7})
    options = {"related": {"persons": people}, "target": "refused", "plots": False}
    result = trialbook.train("logistic", rows, protected="sex", **options)
    assert "persons.height" in columns_of(result.model_uri)
    assert not [name for name in columns_of(result.model_uri) if "sex" in name]
    assert list(groups_of(result, "sex").index) == ["f", "m"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": "sexe"}, "Did you mean 'sex'"),
        ({"protected": "refused"}, "which is the target"),
        ({"protected": "experience", "time": "experience"}, "learns from its --time column"),
    ],
)
def test_what_cannot_be_protected_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        trialbook.train("logistic", applicants(200), **options)
