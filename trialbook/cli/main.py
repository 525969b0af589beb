"""The `trialbook` command. Nothing heavy is imported until the flags have been read."""

import sys
from argparse import Namespace
from typing import NoReturn

import trialbook
from trialbook.cli import entry, launched
from trialbook.cli.commands import COMMANDS
from trialbook.cli.flags import Parser
from trialbook.cli.predict import predict_in_pieces
from trialbook.errors import choices_for
from trialbook.settings import ONE_TIME_COLUMN


def main() -> NoReturn:
    installed = not sys.argv[0].endswith("__main__.py")
    program = ["trialbook"] if installed else ["python", "-m", "trialbook"]
    entry.conclude(program, lambda: run(sys.argv[1:]))


def run(words: list[str]) -> int:
    """Run the command that the words name, and give its exit status."""
    top, commands = parsers()
    if not words or words[0].startswith("-"):
        top.parse_args(words or ["--help"])
    name = words[0]
    if name not in commands:
        top.error(f"there is no command {name!r}. {choices_for(name, commands)}")
    parser = commands[name]
    parsed, unknown = parser.parse_known_intermixed_args(launched.bare_switches(words[1:], parser))
    if name == "forecast":
        _find_table(parsed, parser)
    elif unknown and _has_several_times(words) and not unknown[0].startswith("-"):
        parser.error(f"{unknown[0]!r} is one argument too many. {ONE_TIME_COLUMN}")
    parser.refuse(unknown)
    options = entry.as_options(vars(parsed))
    as_json = options.pop("json", False)
    if name == "predict":
        predict_in_pieces(as_json=as_json, **options)
        return 0
    if name == "app":
        trialbook.app(**options)
        return 0
    return entry.show(getattr(trialbook, name)(**options), as_json)


def _find_table(parsed: Namespace, parser: Parser) -> None:
    """In `forecast --time day sales.csv`, the flag has taken the table for one of its columns."""
    if parsed.table is None and len(getattr(parsed, "time", ())) > 1:
        parsed.table = parsed.time.pop()
    if parsed.table is None:
        parser.error("the following arguments are required: TABLE")


def _has_several_times(words: list[str]) -> bool:
    following = words[words.index("--time") + 1 :][:2] if "--time" in words else []
    return len(following) == 2 and not following[1].startswith("-")


def parsers() -> tuple[Parser, dict[str, Parser]]:
    """Give the parser of `trialbook` itself, and that of each command."""
    top = Parser(prog="trialbook", description=(trialbook.__doc__ or "").partition("\n")[0])
    top.add_argument("--version", action="version", version=trialbook.__version__)
    subparsers = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        description = f"{command.about[0].upper()}{command.about[1:]}."
        parser = subparsers.add_parser(name, help=command.about, description=description)
        usage = ["%(prog)s"]
        for argument in command.arguments:
            shown = argument.name.upper()
            count = "?" if argument.optional or name == "forecast" else None
            parser.add_argument(
                argument.name, metavar=shown, nargs=count, default=None, help=argument.help
            )
            usage.append(f"[{shown}]" if argument.optional else shown)
        parser.usage = " ".join([*usage, "[flags]"])
        if command.parameters:
            parser.add_parameters(command.parameters)
        parser.add_options(name)
    return top, dict(subparsers.choices)
