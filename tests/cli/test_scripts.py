"""The flags of the programs in train/ and search/."""

import pandas as pd
import pytest
import yaml

from benchmarks.simulations.churn import houses
from tests.conftest import ROOT
from tests.support.orders import CLASSES, children, orders
from trialbook.cli.launched import bare_switches
from trialbook.cli.main import parsers


def test_a_declared_parameter_is_a_flag_in_either_spelling(python_m):
    words = ["--class_weight", "balanced", "--max-iter=50", "--C", 0.5, "--no-plots", "--json"]
    params = python_m("train.train_logistic", *words).json["params"]
    assert (params["class_weight"], params["max_iter"], params["C"]) == ("balanced", 50, 0.5)


@pytest.fixture
def entry_point(python_m, store, monkeypatch):
    """Run an entry point's command as `mlflow run` would. tests/project has real launches."""
    entry_points = yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]
    monkeypatch.setenv("MLFLOW_RUN_ID", store.create_run("0").info.run_id)

    def run(name, *flags, **parameters):
        declared = entry_points[name]["parameters"]
        defaults = {key: each["default"] for key, each in declared.items()}
        _, _, *words = entry_points[name]["command"].format(**defaults | parameters).split()
        return python_m(*words, *flags, "--no-plots", "--json").json

    return run


@pytest.mark.parametrize("family", ["gd", "linear", "lightgbm", "mlp", "xgboost"])
def test_a_script_predicts_a_number_with_its_entry_points_defaults(entry_point, family):
    houses(200).to_csv("houses.csv", index=False)
    assert entry_point(f"train_{family}", data="houses.csv")["metrics"]["test_r2"] > 0.5


def test_logistic_gives_scikit_learns_counts_on_iris(entry_point):
    found = entry_point("train_logistic", strategy="ovr", C=1)
    assert found["metrics"]["train_accuracy"] == pytest.approx(100 / 105)
    assert found["confusion_matrix"] == [[15, 0, 0], [0, 11, 4], [0, 3, 12]]


@pytest.mark.parametrize(
    ("name", "family", "searched"),
    [
        ("search_c", "logistic", {"C"}),
        ("search_lr", "gd", {"lr"}),
        ("search_xgboost", "xgboost", {"eta", "max_depth"}),
    ],
)
def test_a_search_varies_only_its_own_parameters(entry_point, store, name, family, searched):
    run_id = entry_point(name, "--folds", 2, trials=4)["run_id"]
    assert store.get_run(run_id).data.params["family"] == family
    trials = pd.DataFrame([run.data.params for run in children(store, run_id)])
    varied = set(trials.columns[trials.nunique() > 1])
    assert (len(trials), varied - {"rounds"}) == (4, searched)


def test_an_unknown_flag_is_a_model_parameter(python_m):
    words = ["--rounds", 2, "--tree-method", "approx", "--gamma=1", "--no-plots", "--json"]
    params = python_m("train.train_xgboost", *words).json["params"]
    assert (params["tree_method"], params["gamma"]) == ("approx", 1)


@pytest.mark.parametrize("flag", [[], ["--data"]])
def test_the_table_is_an_argument_or_a_flag(python_m, flag):
    orders().to_csv("orders.csv", index=False)
    found = python_m("train.train_gd", *flag, "orders.csv", "--no-plots", "--json").json
    assert found["classes"] == CLASSES


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("--tagret species", "Did you mean '--target'?"),
        ("--momentum 0.9", "no parameter 'momentum'"),
        ("--verbose --json", "no flag --verbose"),
        ("a.csv --data b.csv", "one argument too many"),
        ("--lr fast", "above 0"),
    ],
)
def test_a_slip_is_named(python_m, words, remedy):
    ended = python_m("train.train_gd", *words.split())
    assert ended.status == 2
    assert remedy in ended.err


def test_the_search_of_an_own_estimator(python_m, store):
    words = ["--trials", 3, "--leaf-size", 5, "--no-plots", "--json"]
    found = python_m("search.search_estimator", *words).json
    assert found["params"]["estimator"] == "KNeighborsClassifier"
    assert found["params"]["leaf_size"] == 5
    trials = children(store, found["run_id"])
    assert len(trials) == 3
    assert all(1 <= int(run.data.params["n_neighbors"]) <= 50 for run in trials)


def test_auto_trials_is_the_default_number(python_m, monkeypatch):
    monkeypatch.setattr("trialbook.tuning.session.SEARCH_TRIALS", 2)
    found = python_m("search.search_c", "--trials", "auto", "--no-plots", "--json").json
    assert sum(found["trials"].values()) == 2


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("--no_plots true --seed 1", "--no_plots --seed 1"),
        ("--no-plots False --seed 1", "--seed 1"),
        ("--header false", "--no-header"),
        ("--json table.csv --positive true", "--json table.csv --positive true"),
    ],
)
def test_a_switch_may_be_given_a_value(command, given, meant):
    command("--help")  # switches are known once they are declared
    assert bare_switches(given.split(), parsers()[1]["compare"]) == meant.split()
