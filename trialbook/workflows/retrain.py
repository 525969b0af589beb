"""`retrain`: repeat a model's job on new rows, starting from what its study learned."""

import math
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from trialbook.data.conform import locate
from trialbook.data.loading import identify, read_new_rows
from trialbook.errors import InputError
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.families.parameters import Params
from trialbook.families.registry import BASELINE, BLEND, CUSTOM
from trialbook.fitting.dataset import prepare_dataset
from trialbook.io.formats import is_database
from trialbook.models.model import Model
from trialbook.reporting.results import TrainResult
from trialbook.runtime.progress import say
from trialbook.settings import Settings, options_for
from trialbook.tracking.fetching import fetch_child_runs, fetch_model, fetch_run
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.location import studies_folder
from trialbook.tracking.messages import KIND_TAG, MODEL_TAG, PARENT_TAG
from trialbook.tuning.study_store import stored_study
from trialbook.workflows.compare import compare_dataset
from trialbook.workflows.forecast import forecast
from trialbook.workflows.rerun import own_estimators
from trialbook.workflows.search import search
from trialbook.workflows.train import train

_SHARE_OF_TRIALS = 1 / 3  # of a number that the user gave, since they start from the best
_RETRAINED_TAG = "trialbook.retrained_from"
_COMMANDS = {"study": "search", "train": "train"}  # by the kind of run that they make
_NO_OPTIONS = ("format", "derived_features", "split_plan", "search_params")
_OF_THE_FILE = ("sheet", "encoding", "separator", "header", "header_row")


def retrain(call: Invocation, model_uri: str, source: Any) -> TrainResult:
    if source is None:
        raise InputError("retrain needs rows. Give a table's path, or a DataFrame.")
    fetched = fetch_model(model_uri)
    if not fetched.run:
        raise InputError(
            f"The run that made {fetched.uri} is not in this store, and retrain needs its options. "
            "Work in that run's folder, or set MLFLOW_TRACKING_URI."
        )
    run = _whole_job(fetched.run)
    _refuse_unused_options(call.settings, _COMMANDS.get(run.tags[KIND_TAG]))
    settings = _settings_for(run, fetched.model, source, call.settings)
    tags = settings.tag | {_RETRAINED_TAG: run.run_id}
    call = replace(call, settings=replace(settings, tag=tags))
    if run.recipe["test_data"] and settings.test_data is None:
        say("The run had a test table of its own. Without --test-data, the new table is split.")

    kind = run.tags[KIND_TAG]
    if call.settings.future is not None and not fetched.model.forecasting:
        raise InputError("--future is for a model made by `forecast`. Leave it out.")
    if kind == "compare":
        return _compare_again(call, run, source)
    (member,) = run.recipe["members"]
    family = member["family"]
    given = run.recipe.get("study", {}).get("search_params", {})
    if kind == "study" and family != CUSTOM and given is not None:
        return search(call, family, source, given, None, head_start=[member["params"]])
    if kind == "study":
        say(
            "The search was a function of yours, which is not stored. Its best setting is refitted."
        )
    if family == CUSTOM:
        return train(call, own_estimators(fetched.model)[0], source, {})
    return train(call, family, source, member["params"])


def _whole_job(run: LoggedRun) -> LoggedRun:
    """A rerun's job is that of its original, and a blend's or a forecast's that of its parent."""
    while "trialbook.rerun_of" in run.tags:
        run = fetch_run(run.tags["trialbook.rerun_of"])
    is_part = run.recipe["family"] in (BLEND, BASELINE) or run.recipe["settings"].get("horizon")
    if is_part and run.tags[KIND_TAG] != "compare":
        return fetch_run(run.tags[PARENT_TAG])
    return run


def _settings_for(run: LoggedRun, model: Model, source: Any, given: Settings) -> Settings:
    """Give the run's options, under those that are given now."""
    recipe = run.recipe
    options = recipe["settings"] | recipe.get("study", {})
    options = {name: value for name, value in options.items() if name not in _NO_OPTIONS}
    options["task"] = None if model.forecasting else model.task.name
    if model.task.positive is not None:  # which class is the rarer may have changed
        options["positive"] = model.task.classes[model.task.positive]
    if options.get("trials") and _RETRAINED_TAG not in run.tags:  # else it is cut already
        options["trials"] = math.ceil(options["trials"] * _SHARE_OF_TRIALS)
    if not is_database(source):
        options.pop("query", None)
    if PurePath(identify(source)[0]).suffix != PurePath(recipe["table"]["name"]).suffix:
        options |= dict.fromkeys(_OF_THE_FILE)
    options["skip_rows"] = [row for row in options.get("skip_rows", ()) if row == 0]
    if given.seconds or given.trials:
        options |= {"seconds": None, "trials": None}
    options |= _stated(given)
    if not options.get("metric") and recipe["format"] > 1:
        raise InputError(
            "The model was judged by a function of yours, which is not stored. Give it again as "
            "`metric`, or name another with --metric."
        )
    settings = Settings.of(options)
    plan = recipe["settings"].get("split_plan")
    if plan and (plan["group"] is not None or plan["time"] is not None or plan["copies"]):
        settings = replace(settings, split_plan=plan)  # so that the score answers the same question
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
    for name in _stated(given).keys() - options_for(command).keys():
        raise InputError(f"The model came from {command}, which has no {name}. Leave it out.")


def _without_absent_columns(settings: Settings, model: Model, source: Any) -> Settings:
    """A column that was dropped need not be in the new table."""
    if not settings.drop:
        return settings
    pieces = read_new_rows(source, settings.reading, model.header, model.target, in_pieces=True)
    present = locate(next(pieces).names, settings.drop)
    return replace(settings, drop=tuple(present))


def _compare_again(call: Invocation, run: LoggedRun, source: Any) -> TrainResult:
    """Each family starts with its best setting, and those of the blend's members."""
    families: dict[str, Any] = {}
    head_start: dict[str, list[Params]] = {}
    for child in sorted(fetch_child_runs(run), key=lambda child: child.recipe["family"] == BLEND):
        name = child.recipe["family"]
        members = sorted(child.recipe["members"], key=lambda member: -member["weight"])
        for member in members:
            if member["family"] not in (CUSTOM, BASELINE):
                head_start.setdefault(member["family"], []).append(member["params"])
        if name in (BLEND, BASELINE):
            continue
        families[name] = name
        if members[0]["family"] == CUSTOM:
            families[name] = own_estimators(fetch_model(child.tags[MODEL_TAG]).model)[0]
    settings = replace(call.settings, families=call.settings.families or families or None)
    if settings.horizon:
        return forecast(replace(call, settings=settings), source, head_start)
    stored = stored_study(settings, studies_folder())
    dataset = prepare_dataset(source, stored.settings(settings))
    return compare_dataset(replace(call, settings=settings), dataset, stored, "retrain", head_start)
