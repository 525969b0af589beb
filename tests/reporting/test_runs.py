"""Which run gets which pictures, read back from a real store."""

import pytest

import trialbook
from trialbook.cli.main import run

EVERY_RUN = {"confusion_matrix.png", "decision_boundary.png", "report.html"}
OF_A_STUDY = {"optimization_history.png", "parameter_importance.png", "parameter_scores.png"}


def artifacts_by_run(client):
    return {
        each.info.run_name: {file.path for file in client.list_artifacts(each.info.run_id)}
        for each in client.search_runs(["0"])
    }


@pytest.fixture(scope="module")
def artifacts(working_in, tmp_path_factory):
    with working_in(tmp_path_factory.mktemp("comparison")) as client:
        result = trialbook.compare(families=["logistic", "xgboost"], trials=2)
        assert not {"picture_failed", "pictures_skipped"} & {w.code for w in result.warnings}
        return artifacts_by_run(client)


def test_the_comparison_has_the_families_side_by_side_and_the_data(artifacts):
    assert artifacts["compare on iris"] >= EVERY_RUN | {
        *("leaderboard.png", "boundaries.png", "permutation_by_family.png", "misclassified.csv"),
        *("class_balance.png", "feature_pairs.png", "probability_curves.png", "class_scores.png"),
        *("partial_dependence.png", "suspect_rows.csv"),
    }


def test_each_family_has_a_report_and_the_tables_of_what_it_learned_but_no_picture(artifacts):
    assert artifacts["logistic search on iris"] >= {"weights.csv", "misclassified.csv"}
    assert artifacts["xgboost search on iris"] >= {"report.html", "gain_importance.csv"}
    assert artifacts["baseline on iris"] >= {"report.html"}
    assert not any(name.endswith(".png") for name in artifacts["xgboost search on iris"])


def test_a_search_has_its_trials_and_its_own_kind_of_explanation(store):
    trialbook.search("xgboost", trials=2)
    trees = {"first_tree.png", "shap.png", "gain_importance.png", "parameter_landscape.png"}
    assert artifacts_by_run(store)["xgboost search on iris"] >= EVERY_RUN | OF_A_STUDY | trees


def test_trials_draw_nothing(artifacts):
    assert [files for name, files in artifacts.items() if " trial " in name] == [set()] * 4


def test_no_plots_leaves_only_the_data_files(store):
    run(["train", "logistic", "--no-plots"])
    (files,) = artifacts_by_run(store).values()
    assert "classification_report.json" in files
    assert all(name.endswith((".json", ".parquet")) for name in files - {"model"})
