"""A study as an earlier call left it, and what a resume keeps of that.

Scores that were made under different rules cannot be ranked together. So a study from before the
rules last changed is left as it is, and goes on under another name, from its best settings.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from optuna.storages import BaseStorage
from optuna.trial import TrialState

from trialbook.errors import Notice
from trialbook.evaluation.old_recipes import plan_by_flags
from trialbook.families.parameters import Params
from trialbook.fitting.precedent import Precedent
from trialbook.settings import Settings
from trialbook.tuning.definition import Definition, migrated, refuse_differences
from trialbook.tuning.space import Space
from trialbook.tuning.storage import open_storage
from trialbook.tuning.study_store import stored_attributes
from trialbook.versions import has_earlier_rules

_SETTINGS_TRIED_AGAIN = 3  # for each family
# The entries of a definition that other rules may change, for the same table and options.
_OF_THE_RULES = ("digest", "features", "split_rows", "positive", "split", "spaces", "fixed")


@dataclass(frozen=True)
class StoredStudy:
    """It is empty for a new study."""

    name: str | None = None  # under which it goes on
    folder: Path | None = None  # of its journal, unless --storage names another place
    attributes: dict[str, Any] = field(default_factory=dict)
    predecessor: StoredStudy | None = None  # which was scored under earlier rules
    head_start: dict[str, list[Params]] = field(default_factory=dict)  # that one's best, by family

    def within(self, precedent: Precedent) -> Precedent:
        """Add the study's split, metric and families to a precedent."""
        if self.attributes:
            plan = self.attributes.get("split_plan") or plan_by_flags(self._definition)
            precedent = replace(
                precedent,
                metric=self._definition.get("metric"),
                families=tuple(self.families),
                fold_windows=self._definition.get("fold_windows"),
                split_plan=plan,
                has_new_rows=False,
            )
            if self.attributes["format"] == 3:
                return replace(precedent, features=tuple(self._definition["features"]))
            return precedent
        return self.predecessor.within(precedent) if self.predecessor else precedent

    @property
    def families(self) -> list[str]:
        if self.predecessor and not self.attributes:
            return self.predecessor.families
        return self._definition.get("families", [])

    @property
    def warnings(self) -> list[Notice]:
        if not self.predecessor:
            return []
        message = (
            f"The study {self.predecessor.name!r} was scored under an earlier release's rules, so "
            f"it is left as it is. It goes on as {self.name!r}, on the same kind of split, and its "
            "best settings are scored again first."
        )
        return [Notice("rules_changed", None, message)]

    def space(self, space: Space) -> Space:
        """Give the ranges that the study was made with, unless the user now asks for others."""
        ranges = self._definition.get("spaces", {}).get(space.name)
        if not isinstance(ranges, dict) or space.function:
            return space
        is_same = self.attributes["asked"].get(space.name) == space.asked
        return space.with_stored_ranges(ranges) if is_same else space

    def refuse_other_options(self, definition: Definition) -> None:
        """A study that goes on under another name must still be the same job."""
        if self.predecessor:
            options = {key: value for key, value in definition.items() if key not in _OF_THE_RULES}
            refuse_differences(str(self.predecessor.name), self.predecessor._definition, options)

    def for_table(self, digest: str, settings: Settings) -> StoredStudy:
        """Format 4 reads some cells anew, and makes other rows for some forecasts. Only the
        digest shows that."""
        if self.attributes.get("format") == 3 and self._definition["digest"] != digest:
            return self.rescored(settings)
        return self

    def rescored(self, settings: Settings) -> StoredStudy:
        """Give the study under which this one goes on."""
        assert self.name
        with open_storage(self.name, settings.storage, self.folder) as (storage, _):
            head_start = _best_settings(storage, self.name, self.families)
        successor = stored_study(replace(settings, study=f"{self.name}-rescored"), self.folder)
        return replace(successor, predecessor=self, head_start=head_start)

    @property
    def _definition(self) -> Definition:
        if not self.attributes:
            return {}
        return migrated(self.attributes["definition"], self.attributes["format"])


def stored_study(settings: Settings, folder: Path | None) -> StoredStudy:
    name = settings.study
    if name is None:
        return StoredStudy(None, folder)
    with open_storage(name, settings.storage, folder) as (storage, _):
        stored = StoredStudy(name, folder, stored_attributes(storage, name) or {})
    if stored.attributes and has_earlier_rules(stored.attributes["format"], stored._definition):
        return stored.rescored(settings)
    return stored


def _best_settings(storage: BaseStorage, name: str, families: list[str]) -> dict[str, list[Params]]:
    """A search is the Optuna study NAME, and a comparison has NAME/FAMILY for each family."""
    family_of_study = {name: families[0]} | {f"{name}/{family}": family for family in families}
    best = {}
    for study in storage.get_all_studies():
        if study.study_name in family_of_study:
            study_id = storage.get_study_id_from_name(study.study_name)
            trials = storage.get_all_trials(study_id, states=[TrialState.COMPLETE])
            trials.sort(key=lambda trial: trial.values, reverse=study.direction.name == "MAXIMIZE")
            settings = [trial.params for trial in trials[:_SETTINGS_TRIED_AGAIN]]
            best[family_of_study[study.study_name]] = settings
    return best
