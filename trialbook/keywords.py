"""A public function's options, shown to `help` and to editors as its own keywords."""

import inspect
from collections.abc import Callable
from typing import Any

from trialbook.options.declaration import Option
from trialbook.settings import options_for


def with_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Put the options of the command of the same name in place of `**options`."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    options = options_for(function.__name__)
    added = [
        _keyword(option) for name, option in options.items() if name not in signature.parameters
    ]
    if "params" in signature.parameters:  # any other keyword is a parameter of the model
        added.append(rest.replace(name="more_params"))
    function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    lines = [f"    {name}: {option.help}" for name, option in options.items()]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
    return function


def _keyword(option: Option) -> inspect.Parameter:
    annotation = option.rule.annotation
    if option.default is None and annotation != "Any":
        annotation += " | None"
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
    )
