"""The `trialbook` command. Nothing heavy is imported until the flags have been read."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import trialbook
from trialbook.cli import entry, flags, launched
from trialbook.errors import Notice, choices_for
from trialbook.families.registry import FAMILIES
from trialbook.settings import COMPARE_TRIALS, SEARCH_TRIALS, Settings


def main() -> NoReturn:
    installed = not sys.argv[0].endswith("__main__.py")
    program = ["trialbook"] if installed else ["python", "-m", "trialbook"]
    entry.conclude(program, lambda: run(sys.argv[1:]))


def run(arguments: list[str]) -> None:
    parser, commands = parsers()
    words = launched.bare_switches(arguments)
    if not words or words[0] not in commands:
        if words and not words[0].startswith("-"):
            parser.error(f"there is no command {words[0]!r}. {choices_for(words[0], commands)}")
        parser.parse_args(words or ["--help"])
    command = commands[words[0]]
    parsed, unknown = command.parse_known_intermixed_args(words[1:])
    command.refuse(unknown)
    options = entry.as_options(vars(parsed))
    as_json = options.pop("json", False)
    if words[0] == "predict":
        _predict(options, as_json)
    else:
        function = _rerun if words[0] == "rerun" else getattr(trialbook, words[0])
        entry.show(function(**options), as_json)


def parsers() -> tuple[flags.Parser, dict[str, flags.Parser]]:
    parser = flags.Parser(prog="trialbook", description=trialbook.__doc__.splitlines()[0])
    parser.add_argument("--version", action="version", version=trialbook.__version__)
    adder = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, about: str, *first: tuple[str, str]) -> flags.Parser:
        words = [
            "%(prog)s",
            *(argument.upper() for argument, _ in first),
            *["[TABLE]"] * (name in ("check", "train", "search", "compare", "rerun")),
            "[flags]",
        ]
        added = adder.add_parser(
            name, help=about, usage=" ".join(words), description=f"{about[0].upper()}{about[1:]}."
        )
        for argument, help in first:
            added.add_argument(argument, metavar=argument.upper(), help=help)
        return added

    def add_table(each: flags.Parser, default: str = "Iris") -> None:
        help = f"the table's file ({default})"
        each.add_argument("table", metavar="TABLE", nargs="?", default=None, help=help)

    family = ("family", ", ".join(FAMILIES))
    check = command("check", "show what is understood of a table")
    train = command("train", "fit one model and log it", family)
    search = command("search", "tune one family by cross-validation", family)
    compare = command("compare", "search every family and name the winner")
    for each in (check, train, search, compare):
        add_table(each)
        flags.add_table(each)
    flags.add_parameters(train, "set one of the family's parameters")
    flags.add_metric(train, "for two classes, a label metric tunes the threshold")
    flags.add_parameters(
        search, "fix one of the family's parameters, or search it over LOW:HIGH", "the study"
    )
    search.flag(
        "--vary",
        "search only these parameters",
        "the study",
        nargs="+",
        action="extend",
        metavar="NAME",
    )
    flags.add_study(search, str(SEARCH_TRIALS))
    compare.flag(
        "--families", "search only these", "the study", nargs="+", action="extend", metavar="NAME"
    )
    compare.flag(
        "--prefer", "which model to return and register", "the study", choices=["best", "simplest"]
    )
    flags.add_study(compare, f"{COMPARE_TRIALS} for each family")
    for each in (train, search, compare):
        flags.add_answers(each)

    runs = command("runs", "list your runs")
    runs.flag("--experiment", "only those of this experiment", metavar="NAME")
    runs.flag("--sort", "the best first by this metric, such as cv_log_loss", metavar="METRIC")
    runs.flag("--tag", "only those with this tag", nargs="+", action="extend", metavar="K=V")
    runs.flag("--limit", "the most to list (200)", type=int, metavar="N")
    which = "a run's id, its first characters, or its name"
    diff = command(
        "diff",
        "say what changed between two runs, and whether it helped",
        ("run_a", which),
        ("run_b", which),
    )
    for each in (runs, diff):
        flags.add_json(each)

    model = ("model_uri", "as a run printed it, or models:/NAME@ALIAS")
    rows = ("table", "the rows")
    predict = command("predict", "apply a logged model to a table", model, rows)
    predict.flag(
        "--output", "a .csv, .tsv, .xlsx or .parquet file (standard output)", metavar="FILE"
    )
    predict.flag(
        "--explain", "name the N columns that moved each answer most", type=int, metavar="N"
    )
    predict.flag("--top", "keep only the likeliest rows, ranked: 100, or 10%%", metavar="N")
    flags.add_reading(predict)

    evaluate = command(
        "evaluate", "score a logged model on later rows, and look for drift", model, rows
    )
    evaluate.flag("--labels", "a table with the rows' labels, if they come apart", metavar="FILE")
    evaluate.flag("--id", "the column that names the rows in both tables", metavar="NAME")
    evaluate.flag(
        "--by", "score each segment of these columns", nargs="+", action="extend", metavar="NAME"
    )
    evaluate.flag(
        "--metric",
        "by which it is compared with its test (as in training)",
        "scoring",
        metavar="NAME",
    )
    evaluate.flag("--weight", "weighs the rows (as in training)", "scoring", metavar="NAME")
    evaluate.flag(
        "--group", "rows that belong together (as in training)", "scoring", metavar="NAME"
    )
    flags.add_logging(evaluate)
    flags.add_reading(evaluate)

    rerun = command(
        "rerun", "reproduce a run from what it logged", ("run_id", "as a run printed it")
    )
    add_table(rerun, "where the run read it")
    rerun.flag("--test-data", "the test table, if it has moved", metavar="FILE")
    flags.add_json(rerun)
    for each in (train, search, compare, rerun):
        flags.add_running(each)
    return parser, dict(adder.choices)


def _predict(options: dict[str, Any], as_json: bool) -> None:
    from trialbook.io.writing import write_pieces
    from trialbook.workflows.predict import predict

    output = Path(options.pop("output")) if "output" in options else None
    uri, table, explain, top = (
        options.pop(name, None) for name in ("model_uri", "table", "explain", "top")
    )
    warnings: list[Notice] = []
    counts = []
    records = []

    def pieces() -> Iterator[Any]:
        for piece in predict(
            uri,
            table,
            output,
            Settings.of(options).reading,
            warnings,
            explain or 0,
            top,
            in_pieces=True,
        ):
            counts.append(len(piece))
            yield piece

    if as_json and not output:
        for piece in pieces():
            records += json.loads(
                piece.to_json(orient="records", date_format="iso", double_precision=15)
            )
    else:
        write_pieces(pieces(), output)
    entry.warn(warnings)
    if as_json:
        fields = {
            "rows": sum(counts),
            "output": output and str(output),
            "predictions": None if output else records,
        }
        print(json.dumps(fields | {"warnings": [asdict(notice) for notice in warnings]}))
    elif output:
        print(f"Wrote {sum(counts):,} rows to {output}.", file=sys.stderr)


def _rerun(run_id: str, table: str | None = None, **options: Any) -> Any:
    from trialbook.tracking.invocation import invoke
    from trialbook.workflows.rerun import rerun

    with invoke(Settings.of(options)) as call:
        return rerun(call, run_id, table)
