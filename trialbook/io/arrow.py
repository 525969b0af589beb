"""Arrow makes reading fast, but a served model runs without it, since it is large."""

from functools import cache


@cache
def has_arrow() -> bool:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        return False
    return True
