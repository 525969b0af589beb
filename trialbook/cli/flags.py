"""The flags that commands and scripts share. Defaults live in `Settings`, not here."""

import argparse
from functools import partial
from typing import Any, NoReturn

from trialbook.errors import InputError, choices_for
from trialbook.settings import KINDS, TASKS, Settings

SWITCHES: set[str] = set()
_FIRST = "start here"
_JSON = "print one JSON object instead of a summary"
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        self.flags: list[str] = []
        self._groups = {_FIRST: self.add_argument_group(_FIRST)}

    def group(self, title: str) -> Any:
        if title not in self._groups:
            self._groups[title] = self.add_argument_group(title)
        return self._groups[title]

    def flag(self, name: str, help: str, group: str | None = None, **options: Any) -> None:
        """`mlflow run -P test_data=x` arrives as --test_data, so both spellings work."""
        if name in self.flags:  # a script's own parameter comes before a shared flag
            return
        self.flags.append(name)
        action = self.group(group or _FIRST).add_argument(name, help=help, **options)
        if (spelt := "--" + name[2:].replace("-", "_")) != name:
            hidden: dict[str, Any] = options | {"dest": action.dest, "help": argparse.SUPPRESS}
            self.add_argument(spelt, **hidden)

    def switch(self, name: str, help: str, group: str | None = None) -> None:
        """A flag with no value. For `mlflow run`, which always gives one, see `launched`."""
        self.flag(name, help, group, action="store_true")
        SWITCHES.add(name)

    def refuse(self, unknown: list[str]) -> None:
        for word in unknown:
            if word.startswith("-"):
                name = word.partition("=")[0]
                self.error(f"there is no flag {name}. {choices_for(name, self.flags)}")
            self.error(f"{word!r} is one argument too many. Quote a name that has spaces")

    def error(self, message: str) -> NoReturn:
        ending = "" if message.endswith((".", "?")) else "."
        raise InputError(f"{message[0].upper()}{message[1:]}{ending} See `{self.prog} --help`.")


def add_json(parser: Parser) -> None:
    parser.switch("--json", _JSON, "output")


def add_reading(parser: Parser) -> None:
    flag = partial(parser.flag, group="reading a file")
    switch = partial(parser.switch, group="reading a file")
    flag("--sheet", "the Excel sheet", metavar="NAME")
    flag("--encoding", "of a text file that is not UTF-8, such as cp1252", metavar="NAME")
    flag("--separator", "the character between cells", metavar="CHAR")
    switch("--header", "the first row holds the columns' names")
    switch("--no-header", "it does not: they are column_1, column_2, …")
    flag("--header-row", "the row that holds them, counted from 1", type=int, metavar="N")
    flag(
        "--skip-rows",
        "leave out the rows of these numbers; 0 takes none for units or totals",
        **_MANY | {"metavar": "N"},
    )
    flag("--decimal", "the decimal mark: . or ,", choices=[".", ","], metavar="MARK")
    flag("--date-order", "day first or month first", choices=["dmy", "mdy"])
    add_json(parser)


def add_table(parser: Parser) -> None:
    parser.flag("--target", "the column to predict (the last)", metavar="NAME")
    parser.flag("--drop", "leave these columns out", **_MANY)
    flag = partial(parser.flag, group="columns and split")
    flag("--task", "by default classification, unless the target is continuous", choices=TASKS)
    flag("--features", "use only these columns", **_MANY)
    flag("--kind", f"a column's kind: {', '.join(KINDS)}", **_MANY | {"metavar": "COLUMN=KIND"})
    flag("--positive", "of two classes, the one that matters (the second)", metavar="LABEL")
    flag("--id", "names the rows, which then keep their side of the split", metavar="NAME")
    flag("--weight", "weighs the rows in every fit and score", metavar="NAME")
    flag("--group", "keep rows that share this column's value together", metavar="NAME")
    flag("--time", "train on the past and test on the future", metavar="NAME")
    flag("--test-data", "your own test table", metavar="FILE")
    flag("--test-size", f"the test rows' share ({Settings.test_size})", type=float, metavar="SHARE")
    flag(
        "--seed", f"of the split, the folds and the models ({Settings.seed})", type=int, metavar="N"
    )
    parser.switch("--no-stratify", "split without keeping the classes' shares", "columns and split")
    flag("--folds", f"for cross-validation ({Settings.folds})", type=int, metavar="N")
    add_reading(parser)


def add_metric(parser: Parser, help: str) -> None:
    names = (
        "log_loss, accuracy, balanced_accuracy, f1_macro, roc_auc, average_precision, cost; rmse, "
        "mae, r2, rmsle; or a scikit-learn scorer"
    )
    parser.flag("--metric", f"{help}: {names}", metavar="NAME")


def add_answers(parser: Parser) -> None:
    flag = partial(parser.flag, group="the model's answers")
    flag("--cost", "of mistakes: fn=500,fp=50, or a matrix file", metavar="COSTS")
    flag(
        "--threshold",
        "the probability from which the positive class is predicted",
        type=float,
        metavar="P",
    )
    flag(
        "--coverage",
        "add sets or intervals that hold the truth this often",
        type=float,
        metavar="SHARE",
    )
    flag("--by", "score each segment of these columns", **_MANY)
    parser.switch("--refit", "log the model fitted again on all rows", "the model's answers")


def add_logging(parser: Parser) -> None:
    flag = partial(parser.flag, group="logging")
    parser.flag("--name", "the run's name", metavar="TEXT")
    flag("--note", "a remark that `trialbook runs` shows", metavar="TEXT")
    flag("--tag", "label the run", **_MANY | {"metavar": "K=V"})
    flag("--experiment", "the MLflow experiment", metavar="NAME")
    flag("--plot-features", "the boundary picture's axes", nargs="+", metavar="NAME")
    parser.switch("--no-plots", "skip the pictures and the report", "logging")


def add_running(parser: Parser) -> None:
    add_logging(parser)
    parser.flag(
        "--register", "put the model in MLflow's registry", "logging", metavar="NAME[@ALIAS]"
    )
    parser.flag("--device", "cpu, or cuda for XGBoost on a GPU", "logging")


def add_study(parser: Parser, trials: str) -> None:
    add_metric(parser, "what to optimise, by default log_loss or rmse")
    parser.flag("--seconds", "a budget for the whole command", type=float, metavar="S")
    flag = partial(parser.flag, group="the study")
    about = f"how many in all, earlier ones included (auto: {trials}, or what --seconds allows)"
    flag("--trials", about, type=trial_count, metavar="N")
    flag("--study", "its name, by which it resumes", metavar="NAME")
    parser.switch("--no-pruning", "measure every trial on all folds", "the study")
    flag("--workers", "run trials in this many processes", type=int, metavar="N")
    flag("--scheduler", "run trials on this Dask cluster", metavar="ADDRESS")
    flag("--storage", "postgresql://… or a journal file (one beside the store)", metavar="URL")


def trial_count(word: str) -> int | None:
    if word != "auto" and not word.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError(f"{word!r} is neither a whole number nor `auto`")
    return None if word == "auto" else int(word)


def add_parameters(parser: Parser, help: str, group: str = _FIRST) -> None:
    parser.group(group).add_argument(
        "-P", "--param", dest="params", action="append", metavar="NAME=VALUE", help=help
    )


def parameters(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"-P {pair} has no value. Write it as -P {pair}=VALUE.")
    return {name.strip(): value for name, value in (pair.split("=", 1) for pair in pairs)}
