"""A saved model, with what is known of how it was made."""

from dataclasses import dataclass
from typing import Any

from trialbook.evaluation.logged_run import LoggedRun
from trialbook.models.model import Model


@dataclass(frozen=True, eq=False)
class KnownModel:
    model: Model
    uri: str  # as given, free of passwords
    metadata: dict[str, Any]  # of its MLmodel file

    @property
    def run(self) -> LoggedRun | None:
        """The run that made it, if that can be found."""
        return None

    @property
    def family(self) -> str:
        """Format 1 did not record it."""
        members = self.model.members
        return self.metadata.get("family") or ("blend" if len(members) > 1 else members[0].family)

    @property
    def scored_by(self) -> dict[str, Any]:
        return self.metadata.get("scored_by", {})

    @property
    def skill_at_test(self) -> bool | None:
        """Whether its own run showed that it beats the baseline, if that was recorded."""
        return self.metadata.get("skill_at_test")

    @property
    def test_metrics(self) -> dict[str, float]:
        """Format 1 kept them in the run alone."""
        if "test_metrics" in self.metadata:
            return self.metadata["test_metrics"]
        return self.run.metrics if self.run else {}
