"""Where a finished run went: what is known of it only once it is stored."""

from dataclasses import dataclass, field

from trialbook.errors import Notice


@dataclass(frozen=True)
class Publication:
    title: str  # the run's name
    run_id: str = ""
    model_uri: str = ""  # of the model that the run made, or scored
    command: str = ""  # that made the run, free of passwords; empty for a Python call
    link: str = ""  # to the run in MLflow's UI
    ui_command: str = ""  # that starts the UI, unless the store is a server
    registered: str | None = None
    # The report's warnings, and those that came of drawing and storing it.
    warnings: list[Notice] = field(default_factory=list)
