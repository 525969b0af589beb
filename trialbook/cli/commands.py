"""The commands and their arguments. Each runs the public function of its name."""

from typing import NamedTuple

from trialbook.families.registry import FAMILIES


class Argument(NamedTuple):
    name: str  # of the function's parameter
    help: str
    optional: bool = False


class Command(NamedTuple):
    about: str
    arguments: tuple[Argument, ...] = ()
    parameters: str = ""  # the help of -P, where it takes the model's parameters


_TABLE = Argument("table", "the table's file, or a database's URL (Iris)", optional=True)
_ROWS = Argument("table", "the rows: a file, or a database's URL")
_FAMILY = Argument("family", f"{', '.join(FAMILIES)}; with --event, also cox")
_MODEL = Argument("model_uri", "as a run printed it, or models:/NAME@ALIAS")
_RUN = "a run's id, its first characters or its name; with --on, a model"

COMMANDS = {
    "check": Command("show what is understood of a table", (_TABLE,)),
    "train": Command(
        "fit one model and log it", (_FAMILY, _TABLE), "set one of the family's parameters"
    ),
    "search": Command(
        "tune one family by cross-validation",
        (_FAMILY, _TABLE),
        "fix one of the family's parameters, or search it over LOW:HIGH",
    ),
    "compare": Command("search every family and name the winner", (_TABLE,)),
    "forecast": Command("forecast the next steps of one or many series", (_ROWS,)),
    "runs": Command("list your runs"),
    "diff": Command(
        "say what changed between two runs, and whether it helped",
        (Argument("run_a", _RUN), Argument("run_b", _RUN)),
    ),
    "predict": Command("apply a logged model to a table", (_MODEL, _ROWS)),
    "evaluate": Command("score a logged model on later rows, and look for drift", (_MODEL, _ROWS)),
    "retrain": Command("repeat a model's job on new rows", (_MODEL, _ROWS)),
    "promote": Command(
        "move an alias to a model, if it beats the holder on new rows",
        (
            _MODEL,
            Argument("alias", "the registered name and its alias, as NAME@ALIAS"),
            Argument("table", "new rows with labels, which --force can do without", optional=True),
        ),
    ),
    "export": Command(
        "write a whole model as one ONNX file, or as one SELECT",
        (_MODEL, Argument("file", "such as model.onnx or model.sql")),
    ),
    "app": Command("serve a page on which colleagues use a model", (_MODEL,)),
    "rerun": Command(
        "reproduce a run from what it logged",
        (
            Argument("run_id", "as a run printed it"),
            Argument("table", "the table's file (where the run read it)", optional=True),
        ),
    ),
}
