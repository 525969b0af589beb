"""The model that answers now. Under an alias, that is whichever version holds it."""

import re
import threading
from dataclasses import dataclass, replace

from trialbook.errors import InputError
from trialbook.problems.interface import Answers
from trialbook.reporting.page import Answer, Opening, Tone
from trialbook.reporting.wording.phrases import predicate
from trialbook.tracking.fetching import FetchedModel, fetch_holder, fetch_model, fetch_report
from trialbook.tracking.messages import DESCRIPTION_TAG, Version
from trialbook.tracking.run_data import opening_in


@dataclass(frozen=True, eq=False)
class Loaded:
    """All that a request needs of one version, so that a promotion cannot come in between."""

    answers: Answers
    version: Version | None
    name: str  # as the page shows it
    opening: Opening
    report: bytes | None
    may_be_outdated: bool = False  # the store could not be asked

    @classmethod
    def of(cls, uri: str) -> Loaded:
        fetched = fetch_model(uri)
        version = fetched.found.version
        name = f"model {fetched.model_id or fetched.family}"
        if version:
            name = f"version {version.number} of {version.name}"
        report = fetch_report(fetched.run) if fetched.run else None
        return cls(fetched.model.answers(), version, name, _opening(fetched), report)


class LiveModel:
    def __init__(self, uri: str) -> None:
        self._loaded = Loaded.of(uri)
        self._alias = re.fullmatch(r"models:/([^/@]+)@([^/]+)", uri)
        self._asking = threading.Lock()

    def now(self) -> Loaded:
        """Ask the store who holds the alias. While one request waits for it, the others go on."""
        if not (self._alias and self._asking.acquire(blocking=False)):
            return self._loaded
        try:
            holder = fetch_holder(*self._alias.groups())
            if holder and holder != self._loaded.version:
                self._loaded = Loaded.of(holder.uri)
        except InputError:
            return replace(self._loaded, may_be_outdated=True)
        finally:
            self._asking.release()
        if not holder:
            raise InputError("This model has been withdrawn. Ask its owner what to use instead.")
        return self._loaded


def _opening(fetched: FetchedModel) -> Opening:
    """Its run says most. A model that is away from its store knows only its scores."""
    told = opening_in(fetched.run.tags.get(DESCRIPTION_TAG, "")) if fetched.run else None
    tone: Tone = "bad" if fetched.skill_at_test is False else "good"
    if told:
        return replace(told, tone=tone)
    model = fetched.model
    metric = model.task.everyday_metric
    score = fetched.test_metrics.get(f"test_{metric.name}")
    quality = ["Its scores are not known here."]
    if score is not None:
        quality = [f"On rows that it never saw, it {predicate(metric, score)}."]
    if fetched.skill_at_test is False:
        quality.append("It is not shown to do better than guessing, so do not rely on it.")
    answers = [Answer("quality", "How good is it?", quality)]
    return Opening(f"The model predicts {model.target}.", tone, answers)
