"""The one way in which an alias moves, for `promote` and `--register` alike.

It moves on evidence that `evaluation.promotion` accepts, or by force. Without either, it stays.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from shlex import quote

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.held_out_pair import pair_on_test_rows
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.logged_run import LoggedRun
from trialbook.evaluation.promotion import Evidence, Promotion
from trialbook.evaluation.recipe import recipe_of
from trialbook.reporting.publication import Publication
from trialbook.tracking.fetching import fetch_holder, fetch_model
from trialbook.tracking.messages import MoveAlias, ReviewVersions, Version
from trialbook.tracking.model_files import scored_by
from trialbook.tracking.run_data import as_markdown
from trialbook.tracking.tracker import Tracker


def contest_alias(
    tracker: Tracker,
    name: str,
    alias: str,
    weigh: Callable[[Version | None], Evidence | str],
    register: Callable[[Evidence | None], Version],
    force: bool,
) -> Promotion:
    """`weigh` sets the challenger beside the alias's holder, or says why it cannot.

    `register` then does all that must succeed before the alias may move, and gives the version.
    """
    while True:  # until no other process has moved the alias meanwhile
        holder = fetch_holder(name, alias)
        weighed = weigh(holder)
        evidence = weighed if isinstance(weighed, Evidence) else None
        is_earned = evidence is not None and evidence.is_earned
        version = register(evidence)
        moves = is_earned or force
        if not moves or tracker.call(MoveAlias(alias, version, holder)):
            break
    return Promotion(
        name=name,
        alias=alias,
        version=version.number,
        holder=holder.number if holder else None,
        promoted=moves,
        forced=moves and not is_earned,
        reason=weighed if isinstance(weighed, str) else weighed.reason,
        evidence=evidence,
    )


@dataclass(frozen=True, eq=False)
class _JustTrained(KnownModel):
    """Its run is not in the store yet."""

    coming_run: LoggedRun

    @property
    def run(self) -> LoggedRun:
        return self.coming_run


def offer_alias(
    tracker: Tracker, alias: str, version: Version, tested: EvaluatedModel, publication: Publication
) -> list[Notice]:
    """Let a run's new model contest an alias on its test rows. Warn if it does not get it."""
    force = tested.dataset.settings.force
    test = tested.problem.training.test_table(tested)
    run = LoggedRun(publication.run_id, publication.title, recipe_of(tested), tested.metrics, test)
    metadata = {"scored_by": scored_by(tested), "skill_at_test": tested.skill.is_shown}
    challenger = _JustTrained(tested.model, version.uri, metadata, run)

    def weigh(holder: Version | None) -> Evidence | str:
        if force or holder == version:  # as when a finished study is resumed
            return "Nothing was compared."
        try:
            rivals = [fetch_model(holder.uri)] if holder else []
            return Evidence.of(pair_on_test_rows([*rivals, challenger], tested), must_lead=False)
        except InputError as error:
            return f"The two cannot be compared. {error}"

    promotion = contest_alias(tracker, version.name, alias, weigh, lambda _: version, force)
    if promotion.holder == promotion.version:
        return []
    show_on_versions(
        tracker, [version], "promotion", promotion.verdict, promotion.reason, publication
    )
    if promotion.promoted:
        return []
    command = f"trialbook promote {quote(version.uri)} {quote(f'{version.name}@{alias}')}"
    message = (
        f"{promotion.conclusion} `{command} LATER_ROWS` judges it on later rows, and --force in "
        "their place moves the alias all the same."
    )
    return [Notice("alias_not_moved", None, message)]


def show_on_versions(
    tracker: Tracker,
    versions: list[Version],
    event: str,
    verdict: str,
    reason: str,
    publication: Publication | None,
) -> None:
    """Put an evaluation or a promotion first in the versions' descriptions, and in their tags: a
    line for each, and the latest in parts."""
    now = datetime.now().astimezone()
    run_id = publication.run_id if publication else ""
    prefix = f"trialbook.{event}"
    line = f"{verdict}, on {now:%Y-%m-%d}" + (f", in run {run_id}" if run_id else "")
    tags = {
        f"{prefix}.verdict": verdict,
        f"{prefix}.reason": reason,
        f"{prefix}.date": now.isoformat(timespec="seconds"),
        f"{prefix}.run": run_id,
        f"{prefix}s.{now:%Y-%m-%d.%H%M%S}.{(run_id or verdict)[:8]}": line,
    }
    review = f"**{event.capitalize()} on {now:%Y-%m-%d}: {verdict}.** {as_markdown(reason)}"
    if publication:
        review += f" [See the run.](#{publication.link.partition('#')[2]})"
    if versions:
        tracker.call(ReviewVersions(versions, tags, review))
