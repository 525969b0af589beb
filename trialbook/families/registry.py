"""The families, by name. Each is imported when it is first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from trialbook.errors import InputError, choices_for

if TYPE_CHECKING:
    from trialbook.families.family import Family

# Each is the module trialbook.families.<name>, which defines FAMILY. `compare` takes them in order.
FAMILIES = ("logistic", "xgboost", "forest", "svm", "gd")

# A saved model may also hold the class shares, or a user's own estimator.
_OTHERS = ("baseline", "custom")


def family_name(given: str) -> str:
    if given.lower() not in FAMILIES:
        raise InputError(f"There is no model family {given!r}. {choices_for(given, FAMILIES)}")
    return given.lower()


def get_family(name: str) -> "Family":
    return import_module(
        f"trialbook.families.{name if name in _OTHERS else family_name(name)}"
    ).FAMILY
