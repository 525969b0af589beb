"""Why something failed, in the system's or the database's own words."""

from trialbook.problems import one_line


def root_reason(error: BaseException) -> str:
    """MLflow, Optuna and SQLAlchemy each wrap an error in theirs, with whole queries and URLs."""
    while isinstance(cause := error.__cause__ or error.__context__, Exception):
        error = cause
    reason = getattr(error, "strerror", None) or one_line(error) or type(error).__name__
    return reason[:300].rstrip(".")
