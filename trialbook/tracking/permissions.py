"""What a server with authentication does not let this user do."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlflow.exceptions import MlflowException

from trialbook.errors import InputError

_DENIED = "PERMISSION_DENIED"


@contextmanager
def if_permitted() -> Iterator[None]:
    """Leave out a link, a note or some tidying that only the owner may do."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != _DENIED:
            raise


@contextmanager
def needing_permission(action: str, remedy: str) -> Iterator[None]:
    """Tell the user which permission is missing, where the work cannot do without it."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != _DENIED:
            raise
        raise InputError(f"The MLflow server does not let you {action}. {remedy}.") from None
