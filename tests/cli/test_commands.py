"""What each command prints."""

import io
from pathlib import Path

import pandas as pd
import pytest

from tests.support.orders import CLASSES, orders

RUN_FIELDS = {
    *("warnings", "run_id", "model_uri", "family"),
    *("params", "classes", "metrics", "confusion_matrix", "task", "segments", "split", "scenarios"),
    "protected",
}


@pytest.fixture
def file(store):
    orders().to_csv("orders.csv", index=False)
    return "orders.csv"


def test_check_describes_the_table_and_logs_nothing(command, file, store):
    found = command("check", file, "--drop", "gift", "--json").json
    assert found.keys() == {"warnings", "rows", "target", "task", "classes", "columns", "split"}
    assert (found["rows"], found["target"]) == (120, "outcome")
    assert found["classes"] == dict.fromkeys(CLASSES, 40)
    assert [(c["name"], c["kind"], c["missing"], c["used"]) for c in found["columns"]] == [
        ("price", "number", 7, True),
        ("items", "number", 0, True),
        ("city", "category", 7, True),
        ("depot", "category", 0, True),
        ("gift", "category", 0, False),
        ("ordered", "date", 0, True),
    ]
    assert store.search_runs(["0"]) == []


def test_check_says_that_it_took_the_last_column(command, file):
    assert "last column" in command("check", file).out
    assert "last column" not in command("check", file, "--target", "outcome").out


def test_warnings_go_to_standard_error_and_into_the_json(command):
    orders().assign(constant=1).to_csv("orders.csv", index=False)
    ended = command("check", "orders.csv", "--target", "outcome", "--json")
    (warning,) = (each for each in ended.json["warnings"] if each["column"] == "constant")
    assert warning.keys() == {"code", "column", "message"}
    assert f"warning [{warning['code']}]: {warning['message']}" in ended.err


def test_train_prints_its_fields(command):
    found = command("train", "gd", "-P", "lr=0.5", "--no-plots", "--json").json
    assert found.keys() == RUN_FIELDS
    assert (found["family"], found["params"]["lr"]) == ("gd", 0.5)
    assert found["classes"] == ["setosa", "versicolor", "virginica"]
    assert found["metrics"]["test_accuracy"] == pytest.approx(39 / 45)


def test_flags_may_come_before_the_table(command, file):
    found = command("train", "--seed", 3, "logistic", "--no-plots", file, "--json").json
    assert found["classes"] == CLASSES


def test_search_varies_and_fixes(command):
    words = "search gd --vary lr -P epochs=20 --trials 3 --study s --no-plots --json"
    found = command(*words.split()).json
    assert found.keys() == RUN_FIELDS | {"trials", "study"}
    assert found["trials"].keys() == {"complete", "pruned", "failed"}
    assert sum(found["trials"].values()) == 3
    assert (found["params"]["epochs"], found["study"]) == (20, "s")


def test_a_comparison_of_every_family_prints_35_lines_at_most(command, tables):
    ended = command("compare", tables / "titanic_train.csv", "--target", "Survived", "--trials", 1)
    lines = list(filter(None, (ended.out + ended.err).splitlines()))
    assert len((ended.out + ended.err).splitlines()) <= 35
    assert len(set(lines)) == len(lines)


def test_compare_prints_a_leaderboard_and_the_way_on(command):
    words = [
        "compare",
        "--families",
        "logistic",
        "svm",
        "--trials",
        1,
        "--study",
        "s",
        "--no-plots",
    ]
    found = command(*words, "--json").json
    assert found.keys() == RUN_FIELDS | {"leaderboard", "conclusion", "recommended", "study"}
    board = {row["family"]: row for row in found["leaderboard"]}
    assert board.keys() == {"logistic", "svm", "blend", "baseline"}
    assert board[found["family"]]["verdict"] == "best"
    assert board["baseline"]["verdict"] == "worse"
    assert board["svm"].keys() == {"family", "run_id", "model_uri", "metrics", "verdict"}

    text = command(*words).out
    for family, row in board.items():
        assert [family, row["verdict"]] in [line.split()[:2] for line in text.splitlines()]
    assert found["model_uri"] in text
    assert "See it: mlflow ui\n" in text
    *_, link, following = text.splitlines()
    assert f"/#/experiments/0/runs/{found['run_id']}?" in link
    assert f"trialbook predict {found['model_uri']} " in following


def test_predict_writes_to_standard_output_or_a_file(command, file):
    uri = command("train", "logistic", file, "--no-plots", "--json").json["model_uri"]
    printed = command("predict", uri, file).out
    rows = pd.read_csv(io.StringIO(printed), dtype=str, keep_default_na=False)
    assert list(rows) == [*orders(), "prediction", *(f"probability_{c}" for c in CLASSES)]

    written = command("predict", uri, file, "--output", "out.csv", "--json").json
    assert written == {"rows": 120, "output": "out.csv", "predictions": None, "warnings": []}
    assert Path("out.csv").read_text(encoding="utf-8") == printed
    records = command("predict", uri, file, "--json").json["predictions"]
    assert [each["prediction"] for each in records] == rows["prediction"].tolist()


def test_a_control_character_in_a_label_never_reaches_the_terminal(command):
    orders().replace({"outcome": {"NA": "a\x1b[2Jb"}}).to_csv("orders.csv", index=False)
    assert r"a\x1b[2Jb" in command("check", "orders.csv").out
    assert "\x1b" not in command("check", "orders.csv", "--target", "\x1b[2J").err


def test_no_command_shows_the_help(command):
    ended = command()
    assert ended.status == 0
    assert "compare" in ended.out
