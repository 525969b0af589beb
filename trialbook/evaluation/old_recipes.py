"""`run.json` of formats 1 to 3 → the same recipe in today's terms."""

from typing import Any

from trialbook.data.split_plan import SplitPlan
from trialbook.versions import has_earlier_rules


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Those formats kept what was worked out among the options."""
    settings = dict(old["settings"])
    rules = settings.pop("format", old["format"])  # a rerun followed its original's
    if not settings.pop("derived_features", True):  # format 2's mark on a rerun of format 1
        rules = 1
    if old["format"] == 1:  # from format 2 on, no metric stands for a user's function
        settings["metric"] = settings.get("metric") or "log_loss"
    task = old.get("task", {"name": "classification"})
    worked_out = {
        "target": settings["target"],
        "split_plan": settings.pop("split_plan", None) or plan_by_flags(settings),
        "refit": bool(settings.get("refit")),
    }
    settings["refit"] = settings.get("refit") or None  # there was no way to refuse it
    return old | {
        "problem": "series" if settings.get("horizon") else "table",
        "task": task,
        "settings": settings,
        "worked_out": worked_out,
        "study": old.get("study", {}),
        "has_earlier_rules": has_earlier_rules(rules, settings),
    }


def plan_by_flags(options: dict[str, Any]) -> dict[str, Any]:
    """Up to format 2, a split was at random unless --group or --time said otherwise."""
    time = options.get("time")
    return SplitPlan(group=options.get("group"), time=None if time is None else (time,)).to_dict()
