"""`retrain`: repeat a model's job on new rows, starting from what its study learned."""

import math
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from trialbook.data.conform import locate
from trialbook.data.loading import identify, read_new_rows
from trialbook.errors import InputError
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.recipe import precedent_of
from trialbook.families.parameters import Params
from trialbook.families.registry import BASELINE, BLEND, CUSTOM
from trialbook.fitting.precedent import Precedent
from trialbook.io.formats import is_database
from trialbook.models.model import Model
from trialbook.pipeline.plan import Method, Plan
from trialbook.pipeline.searched import FamilyComparison, FamilySearch
from trialbook.pipeline.steps import carry_out
from trialbook.pipeline.unsearched import OneSetting
from trialbook.reporting.results import TrainResult
from trialbook.runtime.progress import say
from trialbook.settings import Settings, options_for, other_commands_of
from trialbook.tracking.fetching import FetchedModel, fetch_child_runs, fetch_model, fetch_run
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.messages import KIND_TAG, MODEL_TAG, PARENT_TAG
from trialbook.tracking.observer import Tracking
from trialbook.workflows.rerun import own_estimators

_SHARE_OF_TRIALS = 1 / 3  # of a number that the user gave, since they start from the best
_RETRAINED_TAG = "trialbook.retrained_from"
_COMMANDS = {"study": "search", "train": "train"}  # by the kind of run that they make
_NO_OPTIONS = ("search_params", "families")  # of a recipe's study, which the method takes
_OF_FORECASTS = {"future", "output", "totals"}  # a table's problem says why it refuses these
_OF_THE_FILE = ("sheet", "encoding", "separator", "header", "header_row")


def retrain(call: Invocation, model_uri: str, source: Any) -> TrainResult:
    if source is None:
        raise InputError("retrain needs rows. Give a table's path, or a DataFrame.")
    fetched = fetch_model(model_uri)
    run = _whole_job(fetched)
    _refuse_unused_options(call.settings, _COMMANDS.get(run.tags[KIND_TAG]))
    settings = _settings_for(run, fetched.model, source, call.settings)
    if run.recipe["test_data"] and settings.test_data is None:
        say("The run had a test table of its own. Without --test-data, the new table is split.")

    if run.tags[KIND_TAG] in _COMMANDS:
        method = _of_one_family(run, fetched.model)
    else:
        children = fetch_child_runs(run)
        families = _families_of(run, children, fetched.model)
        settings = replace(settings, families=settings.families or families or None)
        method = _comparison_after(run, children)
    plan = Plan(source, settings, method, fetched.model.problem, _precedent(run), call.started)
    try:
        return carry_out(plan, Tracking(call))
    except InputError as error:
        flag = str(error).partition(" ")[0]
        if other_commands_of(flag) and "retrain" not in other_commands_of(flag):
            raise InputError(
                f"retrain takes {flag} from the model's run, and the new table does not suit it. "
                f"Change the table, or start afresh with `compare`, where this holds: {error}"
            ) from None
        raise


def _whole_job(fetched: FetchedModel) -> LoggedRun:
    """A rerun's job is that of its original. A row of a comparison has its parent's, unless it is
    a family that `search` can take alone.
    """
    try:
        run = fetch_run(str(fetched.run_id))
    except InputError as error:
        raise InputError(
            f"retrain needs the options of the run that made {fetched.uri}. {error}"
        ) from None
    while "trialbook.rerun_of" in run.tags:
        run = fetch_run(run.tags["trialbook.rerun_of"])
    has_no_trials = run.recipe["family"] in (BLEND, BASELINE)
    if run.tags[KIND_TAG] in _COMMANDS and (has_no_trials or not _can_be_searched(run)):
        return fetch_run(run.tags[PARENT_TAG])
    return run


def _can_be_searched(run: LoggedRun) -> bool:
    """Tell whether `search` takes all the options that the run was given."""
    given = {name for name, value in run.recipe["settings"].items() if value}
    return given <= options_for("search").keys()


def _precedent(run: LoggedRun) -> Precedent:
    """The score should answer the same question, so a split that the evidence called for stays.

    Where the rows seemed independent, the new ones are looked at afresh.
    """
    precedent = precedent_of(run, "retrain")
    plan = precedent.split_plan or {}
    keeps_rows_together = plan["group"] or plan["copies"] or plan["time"] is not None
    kept = plan if (plan["found"] and keeps_rows_together) or plan.get("gap") else None
    return replace(precedent, split_plan=kept, has_new_rows=True, features=None, test_rows=None)


def _settings_for(run: LoggedRun, model: Model, source: Any, given: Settings) -> Settings:
    """Give the run's options, under those that are given now."""
    recipe = run.recipe
    options = recipe["settings"] | recipe["study"]
    options = {name: value for name, value in options.items() if name not in _NO_OPTIONS}
    options["test_size"] = options["test_size"] or None  # an estimator's fit kept no test rows
    if options.get("trials") and _RETRAINED_TAG not in run.tags:  # else it is cut already
        options["trials"] = math.ceil(options["trials"] * _SHARE_OF_TRIALS)
    options["as_of"] = None  # the new rows are later
    if not is_database(source):
        options.pop("query", None)
    if PurePath(identify(source)[0]).suffix != PurePath(recipe["table"]["name"]).suffix:
        options |= dict.fromkeys(_OF_THE_FILE)
    options["skip_rows"] = [row for row in options.get("skip_rows", ()) if row == 0]
    if given.seconds or given.trials:
        options |= {"seconds": None, "trials": None}
    options |= _stated(given)
    if not options.get("metric"):
        raise InputError(
            "The model was judged by a function of yours, which is not stored. Give it again as "
            "`metric`, or name another with --metric."
        )
    settings = Settings.of(options)
    settings = replace(settings, tag=settings.tag | {_RETRAINED_TAG: run.run_id})
    return _without_absent_columns(settings, model, source)


def _stated(given: Settings) -> dict[str, Any]:
    """Pick the options that the user gave to `retrain` itself."""
    stated = {}
    for name in options_for("retrain"):
        default = Settings()[name]
        if given[name] is not None and (default is None or given[name] != default):
            stated[name] = given[name]
    return stated


def _refuse_unused_options(given: Settings, command: str | None) -> None:
    if not command:
        return
    for name in _stated(given).keys() - options_for(command).keys() - _OF_FORECASTS:
        raise InputError(f"The model came from {command}, which has no {name}. Leave it out.")


def _without_absent_columns(settings: Settings, model: Model, source: Any) -> Settings:
    """A column that was dropped need not be in the new table."""
    if not settings.drop or settings.entity or settings.related or settings.derive:
        return settings
    pieces = read_new_rows(source, settings.reading, model.header, model.target, in_pieces=True)
    present = locate(next(pieces).names, settings.drop)
    return replace(settings, drop=tuple(present))


def _of_one_family(run: LoggedRun, model: Model) -> Method:
    """Search again from the best setting, or where that cannot be, fit that setting."""
    (member,) = run.recipe["members"]
    family = member["family"]
    given = run.recipe["study"].get("search_params", {})
    if run.tags[KIND_TAG] == "study":
        if family != CUSTOM and given is not None:
            return FamilySearch(family, given, head_start={family: [member["params"]]})
        say(
            "The search was a function of yours, which is not stored. Its best setting is refitted."
        )
    if family == CUSTOM:
        return OneSetting(own_estimators(model)[0], {}, is_renewal=True)
    return OneSetting(family, member["params"], is_renewal=True)


def _comparison_after(run: LoggedRun, children: list[LoggedRun]) -> FamilyComparison:
    """Each family first tries its settings in the run's model, and then its own best one."""
    head_start: dict[str, list[Params]] = {}
    weights: dict[str, list[float]] = {}
    for part in [run, *children]:
        for member in sorted(part.recipe["members"], key=lambda member: -member["weight"]):
            family = member["family"]
            setting = member.get("tuned") or member["params"]
            is_ours = family != CUSTOM and part.recipe["family"] != BASELINE
            if is_ours and setting not in head_start.setdefault(family, []):
                head_start[family].append(setting)
                if part is run:
                    weights.setdefault(family, []).append(member["weight"])
    return FamilyComparison("retrain", head_start=head_start, earlier_weights=weights)


def _families_of(run: LoggedRun, children: list[LoggedRun], model: Model) -> dict[str, Any]:
    """Give a comparison's families by name.

    An estimator's fit has no runs for its families, and knows only those of its own model.
    """
    if not children:
        families: dict[str, Any] = {name: name for name in run.recipe["study"]["families"] or []}
        return families | {type(own).__name__: own for own in own_estimators(model)}
    families = {}
    for child in children:
        name = child.recipe["family"]
        if child.recipe["members"][0]["family"] == CUSTOM and name != BLEND:
            families[name] = own_estimators(fetch_model(child.tags[MODEL_TAG]).model)[0]
        elif name not in (BLEND, BASELINE):
            families[name] = name
    return families
