"""An option is declared once, as a dataclass's field. Its flag, its keyword, its checks and what
is stored of it all follow from that."""

from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any

from trialbook.options.rules import Rule, Switch

# Which commands take an option.
FITTING = ("train", "search", "compare")
SPLITTING = ("check", *FITTING)
LOADING = ("load_table", *SPLITTING)
SEARCHING = ("search", "compare", "retrain", "forecast")
MODELLING = (*FITTING, "rerun", "retrain", "forecast")
LOGGING = (*MODELLING, "evaluate", "promote")
SCORING = ("evaluate", "promote", "diff")
READING = (*LOADING, *SCORING, "predict", "retrain", "forecast")
OF_NEW_ROWS = (*SCORING, "predict", "retrain", "rerun")

# What an option defines. A rerun takes both kinds from its run, and a study resumes only while
# those that define it stay the same.
RERUN = "rerun"
STUDY = "study"

# The headings of `--help`.
FIRST = "start here"
COLUMNS = "columns and split"
LOGS = "logs and related tables"
OUTCOMES = "durations and treatments"
FILE = "reading a file"
ANSWERS = "the model's answers"
SEARCH = "the study"
RUN = "logging"


@dataclass(frozen=True)
class Option:
    rule: Rule
    help: str
    commands: tuple[str, ...]
    heading: str
    metavar: str
    defines: str | None
    example: Any  # a value for the suite of invariants, which tries every pair of options
    name: str = ""
    default: Any = None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def is_switch(self) -> bool:
        return isinstance(self.rule, Switch)


def option(
    default: Any,
    rule: Rule,
    help: str,
    commands: tuple[str, ...],
    heading: str = FIRST,
    metavar: str = "NAME",
    defines: str | None = None,
    example: Any = None,
) -> Any:
    """Make a dataclass's field an option."""
    metadata = {"option": Option(rule, help, commands, heading, metavar, defines, example)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def options_of(declaring: type) -> dict[str, Option]:
    """Give the options among a dataclass's fields, by name."""
    found = {}
    for declared in fields(declaring):
        if "option" in declared.metadata:
            default = None if declared.default is MISSING else declared.default
            found[declared.name] = replace(
                declared.metadata["option"], name=declared.name, default=default
            )
    return found
