"""Bad input gets one line with the remedy, exit status 2, and no run left RUNNING."""

import shlex
from pathlib import Path

import pytest

from tests.support.orders import all_runs, orders

CASES = {
    "trian gd": "Did you mean 'train'?",
    "train": "required: FAMILY",
    "train xgb": "'xgboost'",
    "train gd --tagret x": "Did you mean '--target'?",
    "train gd --colour red": "no flag --colour. See",
    "train gd --horizon 7": "For the next steps of a series, use `forecast`",
    "train gd --series shop": "no flag --series, which belongs to",
    "forecast orders.csv --max-columns 3": "no flag --max-columns, which belongs to",
    "train gd orders.csv more.csv": "one argument too many",
    "train gd absent.csv": "absent.csv",
    "train gd empty.csv": "empty",
    "train gd .": "folder",
    "train gd orders.csv --target outcom": "Did you mean 'outcome'?",
    "train logistic orders.csv --target price": "--task",
    "train gd orders.csv --target price --task classification": "price",
    "train gd orders.csv --kind price=colour": "number",
    "train gd orders.csv --weight city": "does not hold numbers",
    "train gd orders.csv --id city": "--id",
    "train gd --coverage 90": "between 0 and 1",
    "train gd --metric cost": "needs --cost",
    "train gd --tag alone": "--tag",
    "train gd --register ..": "NAME@ALIAS",
    "diff nothing else": "trialbook runs",
    "runs --sort 'a;b'": "no metric",
    "evaluate models:/m-0 orders.csv": "Give the model URI",
    "train gd one-class.csv": "one",
    "train gd orders.csv --features prize": "Did you mean 'price'?",
    "train gd orders.csv --drop outcome": "is the target",
    "train gd orders.csv --test-data absent.csv": "absent.csv",
    "train gd orders.csv --group nobody": "--group",
    "train gd orders.csv --encoding klingon": "--encoding",
    "train gd orders.csv --plot-features price": "two different columns",
    "train gd orders.csv --plot-features price nothing": "--plot-features",
    "train gd --positive setosa": "two classes",
    "train gd --test-size 1.5": "between 0 and 1",
    "train gd --test-size nan": "between 0 and 1",
    "train gd --seed -1": "from 0",
    "train gd --seed x": "--seed",
    "train gd --metric acuracy": "Did you mean 'accuracy'?",
    "train gd --device tpu": "cpu, cuda",
    "train gd --device cuda": "Leave out --device",
    "train gd --register a/b": "NAME@ALIAS",
    "train gd --register a@latest": "NAME@ALIAS",
    "train gd --experiment ''": "Give it a name",
    "train gd -P lr": "-P lr=VALUE",
    "train gd -P lr=-1": "above 0",
    "train gd -P epoch=5": "Did you mean 'epochs'?",
    "train gd -P strategy=all": "ovr or ovo or softmax",
    "train gd -P degree=1000": "degree",
    "train logistic -P solver=lbfgs -P l1_ratio=1": "solver",
    "train xgboost -P max_dept=3": "Did you mean 'max_depth'?",
    "train xgboost -P subsample=7": "subsample",
    "search gd --trials 0": "from 1",
    "search gd --trials many": "whole number",
    "search gd --folds 1": "from 2",
    "search gd --seconds 0": "above 0",
    "search gd --vary rate": "cannot vary",
    "search gd --vary lr -P lr=1": "both varied and fixed",
    "search gd --study a/b": "no slash",
    "search gd --storage mysql://ann:secret@db/studies": "ann:***@",
    "search gd --workers 2 --scheduler x": "Give one",
    "compare --families boost": "xgboost",
    "predict models:/m-0 orders.csv": "Give the model URI",
    "predict models:/nobody@best orders.csv": "Give the model URI",
    "predict runs:/0/model orders.csv": "Give the model URI",
    "predict nowhere orders.csv": "Give the model URI",
    "predict orders.csv orders.csv": "Give the model URI",
    "predict models:/m-0 orders.csv --output out.doc": ".csv",
    "rerun 0123": "There is no run",
    "rerun 'a b'": "There is no run",
}


@pytest.mark.parametrize(("words", "remedy"), CASES.items(), ids=CASES)
def test_one_line_and_status_2(command, store, words, remedy):
    orders().to_csv("orders.csv", index=False)
    orders().assign(outcome="same").to_csv("one-class.csv", index=False)
    Path("empty.csv").touch()

    ended = command(*shlex.split(words))

    assert (ended.status, ended.out) == (2, "")
    (line,) = ended.err.splitlines()
    assert line.startswith("error: ")
    assert remedy in line
    assert not [run for run in all_runs(store) if run.info.status == "RUNNING"]


def test_predicting_where_there_is_no_store_makes_none(command, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'other.db'}")
    ended = command("predict", "models:/m-0", "iris")
    assert ended.status == 2
    assert "there is no store" in ended.err
    assert not Path("other.db").exists()


def test_a_deleted_experiment_is_refused(command, store):
    store.delete_experiment(store.create_experiment("old"))
    ended = command("train", "logistic", "--experiment", "old", "--no-plots")
    assert ended.status == 2
    assert "mlflow experiments restore" in ended.err
