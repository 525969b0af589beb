"""The methods that run a study: the search of one family, and the comparison of several."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel, label_of
from trialbook.families.custom import describe
from trialbook.families.parameters import Params
from trialbook.families.registry import families_for, family_named
from trialbook.fitting.dataset import Dataset
from trialbook.pipeline.plan import Method, Outcome, Work
from trialbook.selection.comparison import (
    Comparison,
    compare_on_folds,
    evaluate_chosen,
    evaluate_rows,
)
from trialbook.selection.leaderboard import Leaderboard
from trialbook.selection.winners import evaluate_winner
from trialbook.tuning.contenders import spaces_to_compare
from trialbook.tuning.final_fits import usually_refitted
from trialbook.tuning.sentences import why_unscored
from trialbook.tuning.session import StudySession, open_study
from trialbook.tuning.space import Space


@dataclass(frozen=True, eq=False, kw_only=True)
class _Study(Method):
    # The settings that did well on an earlier table, by family. They are tried first.
    head_start: Mapping[str, Sequence[Params]] = field(default_factory=dict)
    # The weights that the first of those have in the model that is being renewed.
    earlier_weights: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def refits(self, dataset: Dataset) -> bool:
        return usually_refitted(dataset, is_for_use=True)

    def needs_folds(self, dataset: Dataset) -> bool:
        return True

    def _resumed(self, space: Space, work: Work) -> Space:
        head_start = work.stored.head_start.get(space.name) or self.head_start.get(space.name, ())
        return replace(
            work.stored.space(space),
            head_start=tuple(head_start),
            earlier_weights=tuple(self.earlier_weights.get(space.name, ())),
            suited=tuple(work.dataset.suited_settings.get(space.name, ())),
        )

    def _run_trials(
        self, work: Work, spaces: Sequence[Space], comparing: bool, label: str
    ) -> StudySession:
        opening = open_study(
            work.dataset,
            work.context,
            spaces,
            comparing,
            work.deadlines,
            work.final_fits,
            work.stored,
        )
        session = work.resources.enter_context(opening)
        session.run_trials(work.resources.enter_context(work.observer.watching(session, label)))
        return session


@dataclass(frozen=True, eq=False)
class FamilySearch(_Study):
    model: Any  # a family's name, or a function from an Optuna trial to an estimator
    given: Params  # fixed values, and ranges
    function: Callable | None = None  # from a trial to a family's parameters

    def choose(self, work: Work) -> Outcome:
        settings = work.dataset.settings
        space = self._space(work)
        if not (settings.scheduler and space.family.runs_on_gpu):  # then the workers check
            space.family.check_device(settings.device)
        label = label_of(space.name, self.given)
        session = self._run_trials(work, [space], False, label)

        (search,) = session.searches
        evaluated = evaluate_winner(session, search)
        evaluated.label = settings.name or label
        evaluated.search_params = None if self.function else describe(self.given)
        return Outcome(work.scored(evaluated), session.run, search.summary())

    def _space(self, work: Work) -> Space:
        context = work.context
        if not isinstance(self.model, str):
            space = Space.of_estimator(self.model, context.task, context.shape, self.given)
            context.check_bounds(space.family)
            return self._resumed(space, work)
        family = family_named(self.model, context.task.name)
        vary = work.dataset.settings.vary
        space = Space.of_family(family, context.shape, self.given, vary, self.function)
        space = self._resumed(space, work)
        lowest = {name: space.ranges[name].low for name in space.typed}
        context.check(family, family.complete(space.fixed | lowest))
        return space


@dataclass(frozen=True, eq=False)
class FamilyComparison(_Study):
    label: str = "compare"  # the command, which names the run

    def choose(self, work: Work) -> Outcome:
        spaces = self._spaces(work)
        bounds = work.context.bounds
        unbindable = [space.name for space in spaces if bounds and not space.family.can_be_bound]
        spaces = [space for space in spaces if space.name not in unbindable]
        if not spaces:
            raise InputError("None of these families can obey --monotone. Add lightgbm or xgboost.")
        session = self._run_trials(work, spaces, True, self.label)
        comparison = compare_on_folds(session)
        work.observer.on_verdict(comparison.leaderboard, comparison.chosen)
        unscored = _give_up_unscored(session, work)

        # Only now is anything fitted on all training rows, and scored on the test rows.
        if work.dataset.is_tested:
            fitted: Iterable[EvaluatedModel] = evaluate_rows(session, comparison)
        else:  # the others would have nothing to add to their folds' scores
            fitted = [evaluate_chosen(session, comparison)]
        board, rivals = _judge_rivals(map(work.scored, fitted), comparison, work)
        chosen = rivals[comparison.chosen]
        if unbindable:
            chosen.findings.append(
                f"Left out, as they cannot obey --monotone: {', '.join(unbindable)}."
            )
        study = comparison.study_of(chosen.family)
        return Outcome(chosen, session.run, study, board, rivals, unscored)

    def _spaces(self, work: Work) -> list[Space]:
        dataset = work.dataset
        ours = families_for(dataset.task.name)
        resumed = [name for name in work.stored.families if name in ours]
        families = dataset.settings.families or resumed
        spaces = spaces_to_compare(families, dataset.task, work.context.shape, dataset.settings)
        spaces = [space for space in spaces if space.name not in dataset.absent_families]
        return [self._resumed(space, work) for space in spaces]


def _give_up_unscored(session: StudySession, work: Work) -> list[Notice]:
    reasons = []
    for search in session.searches:
        if not search.best:
            reasons.append(why_unscored(session.name, search))
            work.observer.on_unscored(search.name, reasons[-1])
    return reasons


def _judge_rivals(
    fitted: Iterable[EvaluatedModel], comparison: Comparison, work: Work
) -> tuple[Leaderboard, dict[str, EvaluatedModel]]:
    """The observer hears of each model but the chosen one, as soon as its verdict is known."""
    board = comparison.leaderboard
    skilled = board.skilled
    fitted = (replace(model, skilled_on_folds=model.family in skilled) for model in fitted)
    if not board.beats_baseline:
        fitted = list(fitted)
        board = _judged_on_test_rows(board, fitted, comparison.chosen)
    rivals = {}
    for model in fitted:
        rivals[model.family] = model
        if model.family != comparison.chosen:
            study = comparison.study_of(model.family)
            work.observer.on_rival(model, study, board.verdicts[model.family])
    return board, rivals


def _judged_on_test_rows(
    board: Leaderboard, models: Sequence[EvaluatedModel], chosen: str
) -> Leaderboard:
    """Only the chosen model may show there what the folds did not. Of many, one would by chance."""
    if any(model.skill.is_shown for model in models if model.family == chosen):
        return board.with_baseline_beaten()
    for model in models:
        model.skill = replace(model.skill, is_shown=False)
    return board
