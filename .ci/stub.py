"""Print trialbook/__init__.pyi, from which editors and type checkers learn the keywords."""

import inspect
import re
import textwrap

import trialbook

print('"""Made by `make stub` from the options in settings.py and the functions in api.py."""')
print("from collections.abc import Callable, Iterable, Mapping")
print("from datetime import date, timedelta")
print("from os import PathLike")
print("from typing import Any, Literal")
print("import pandas as pd")
print("from trialbook.data.table import Table")

definitions = []
for name in trialbook.__all__:
    public = getattr(trialbook, name)
    if inspect.isclass(public):
        print(f"from {public.__module__} import {name} as {name}")
        continue
    signature = inspect.signature(public)
    result = signature.return_annotation
    if inspect.isclass(result) and result.__module__.startswith("trialbook"):
        print(f"from {result.__module__} import {result.__name__}")
    unquoted = re.sub(r"""(: |-> )(['"])(.*?)\2""", r"\1\3", str(signature))
    unqualified = re.sub(r"\b(trialbook|collections|typing)[\w.]*\.", "", unquoted)
    lines = [
        textwrap.fill(line, 96, subsequent_indent=" " * 8) for line in public.__doc__.splitlines()
    ]
    docstring = textwrap.indent("\n".join(lines), " " * 4).lstrip()
    definitions.append(f'def {name}{unqualified}:\n    """{docstring}\n    """')

print("__version__: str", *definitions, sep="\n")
