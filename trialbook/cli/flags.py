"""The flags that commands and scripts share. Defaults live in `Settings`, not here."""

import argparse
from typing import Any, NoReturn

from trialbook.errors import InputError, choices_for
from trialbook.settings import METRIC_NAMES, Settings

SWITCHES: set[str] = set()
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        self.flags: list[str] = []

    def flag(self, name: str, help: str, group: Any = None, **options: Any) -> None:
        """`mlflow run -P test_data=x` arrives as --test_data, so both spellings work."""
        self.flags.append(name)
        action = (group or self).add_argument(name, help=help, **options)
        if (spelt := "--" + name[2:].replace("-", "_")) != name:
            hidden: dict[str, Any] = options | {"dest": action.dest, "help": argparse.SUPPRESS}
            self.add_argument(spelt, **hidden)

    def switch(self, name: str, help: str, group: Any = None) -> None:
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


def add_reading(parser: Parser) -> None:
    group = parser.add_argument_group("reading a file")
    parser.flag("--sheet", "the Excel sheet", group, metavar="NAME")
    parser.flag(
        "--encoding", "of a text file that is not UTF-8, such as cp1252", group, metavar="NAME"
    )
    parser.flag("--separator", "the character between cells", group, metavar="CHAR")
    parser.switch("--header", "the first row holds the columns' names", group)
    parser.switch("--no-header", "it does not: they are column_1, column_2, …", group)
    parser.flag("--decimal", "the decimal mark: . or ,", group, choices=[".", ","], metavar="MARK")
    parser.flag("--date-order", "day first or month first", group, choices=["dmy", "mdy"])
    parser.switch("--json", "print one JSON object instead of a summary")


def add_table(parser: Parser) -> None:
    group = parser.add_argument_group("columns and split")
    parser.flag("--target", "the column to predict (the last)", group, metavar="NAME")
    parser.flag("--features", "use only these columns", group, **_MANY)
    parser.flag("--drop", "leave these columns out", group, **_MANY)
    parser.flag(
        "--positive", "of two classes, the one that matters (the second)", group, metavar="LABEL"
    )
    parser.flag(
        "--group", "keep rows that share this column's value together", group, metavar="NAME"
    )
    parser.flag("--time", "train on the past and test on the future", group, metavar="NAME")
    parser.flag("--test-data", "your own test table", group, metavar="FILE")
    parser.flag(
        "--test-size",
        f"the test rows' share ({Settings.test_size})",
        group,
        type=float,
        metavar="SHARE",
    )
    parser.flag(
        "--seed",
        f"of the split, the folds and the models ({Settings.seed})",
        group,
        type=int,
        metavar="N",
    )
    parser.switch("--no-stratify", "split without keeping the classes' shares", group)
    parser.flag("--folds", f"for cross-validation ({Settings.folds})", group, type=int, metavar="N")
    add_reading(parser)


def add_running(parser: Parser) -> None:
    group = parser.add_argument_group("running")
    parser.flag("--plot-features", "the boundary picture's axes", group, nargs="+", metavar="NAME")
    parser.switch("--no-plots", "skip the pictures and the report", group)
    parser.flag("--experiment", "the MLflow experiment", group, metavar="NAME")
    parser.flag("--register", "put the model in MLflow's registry", group, metavar="NAME[@ALIAS]")
    parser.flag("--device", "cpu, or cuda for XGBoost on a GPU", group)


def add_metric(parser: Parser, help: str) -> None:
    parser.flag("--metric", f"{help}: {', '.join(METRIC_NAMES)}", metavar="NAME")


def add_study(parser: Parser, trials: str) -> None:
    add_metric(parser, "what to optimise, by default the first of")
    group = parser.add_argument_group("the study")
    about = f"how many in all, earlier ones included (auto: {trials}, or what --seconds allows)"
    parser.flag("--trials", about, group, type=count, metavar="N")
    parser.flag("--seconds", "a budget for the whole command", group, type=float, metavar="S")
    parser.flag("--study", "its name, by which it resumes", group, metavar="NAME")
    parser.flag("--workers", "run trials in this many processes", group, type=int, metavar="N")
    parser.flag("--scheduler", "run trials on this Dask cluster", group, metavar="ADDRESS")
    parser.flag(
        "--storage", "postgresql://… or a journal file (one beside the store)", group, metavar="URL"
    )


def count(word: str) -> int | None:
    if word != "auto" and not word.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError(f"{word!r} is neither a whole number nor `auto`")
    return None if word == "auto" else int(word)


def add_parameters(parser: Parser, help: str) -> None:
    parser.add_argument(
        "-P", "--param", dest="params", action="append", metavar="NAME=VALUE", help=help
    )


def parameters(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"-P {pair} has no value. Write it as -P {pair}=VALUE.")
    return {name.strip(): value for name, value in (pair.split("=", 1) for pair in pairs)}
