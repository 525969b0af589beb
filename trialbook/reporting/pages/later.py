"""The opening of a page on later rows, whose question is whether the model is still good."""

from collections.abc import Sequence

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.column_tally import ColumnMove
from trialbook.lists import joined
from trialbook.reporting.later_rows import LaterRows
from trialbook.reporting.page import Answer, Bar, Bars, Opening, Picture, Tone
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.change import cause_in_words, what_would_settle
from trialbook.reporting.wording.phrases import (
    counted,
    judged,
    measure,
    name_of,
    percent,
    score_text,
)
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.metric import Metric
from trialbook.tasks.regression.metrics import BIAS
from trialbook.verdicts.change import Change

_MOST_TOLD = 4  # columns
_HEADLINES: dict[str | None, tuple[str, Tone]] = {
    "worse": ("The model predicts {} really worse than it did.", "bad"),
    "holds": ("The model predicts {} about as well as it did.", "good"),
    "unclear": ("These rows cannot show whether the model still predicts {} as well.", "caution"),
    "better": ("The model predicts {} better than it did.", "good"),
    None: ("The model was scored on {}, but that cannot be compared with its test.", "caution"),
}
_FINDINGS = {
    "worse": "the difference is more than luck",
    "better": "the difference is more than luck",
    "holds": "a lasting {} by half is ruled out",
    "unclear": "these rows cannot rule out a lasting {} by half",
}
_MOVES = {
    "new_gaps": "is empty more often",
    "unseen_categories": "has values that the model never saw",
    "unfamiliar_text": "has many words that the model never saw",
    "out_of_range": "has values beyond any that the model saw",
}


def later_opening(
    later: LaterRows, evaluated: EvaluatedModel | None, shifts: Picture | None = None
) -> Opening:
    """`evaluated` is the model on the rows that have a label, if any has."""
    if evaluated:
        headline, tone = _with_labels(later, evaluated)
        scores = _then_and_now(later, evaluated)
    else:
        headline, tone = _without_labels(later)
        unscored = (
            f"None of the {counted(later.rows, 'row')} has its true {later.model.target} yet."
        )
        scores = Answer("quality", "Is it still good?", [unscored, *later.remarks])
    mistakes = wording_of(evaluated).mistakes() if evaluated else []
    answers = [
        scores,
        Answer("failures", "Where does it fail now?", mistakes),
        Answer("next", "What next?", _advice(later, evaluated)),
    ]
    if not evaluated or evaluated.dataset.problem.pages.tells_moves:
        answers.append(_moves(later, evaluated, shifts))
    return Opening(headline, tone, answers)


def _moves(later: LaterRows, evaluated: EvaluatedModel | None, shifts: Picture | None) -> Answer:
    changes = _changes(later)
    if evaluated and later.cause:
        changes.insert(0, cause_in_words(later.cause, evaluated.task.plain_metric))
    elif later.verdict == "worse" and later.moves:
        changes.append("No such change was found to account for the larger errors by itself.")
    return Answer("moves", "What has changed in the rows?", changes, [shifts])


def _with_labels(later: LaterRows, evaluated: EvaluatedModel) -> tuple[str, Tone]:
    headline, tone = _HEADLINES[later.verdict]
    if later.verdict == "holds" and _looks_no_worse(later, evaluated):
        headline = "The model predicts {} no worse than it did."
    headline = headline.format(later.model.target)
    if tone == "good" and not evaluated.skill.is_shown:
        rival = wording_of(evaluated).rival
        return f"{headline[:-1]}, but these rows do not show that it beats {rival}.", "caution"
    caveats = wording_of(evaluated).caveats()
    if tone == "good" and caveats:
        return f"{headline[:-1]}, but {caveats[0]}.", "caution"
    return headline, tone


def _looks_no_worse(later: LaterRows, evaluated: EvaluatedModel) -> bool:
    """Go by the two scores that the page shows."""
    metric = wording_of(evaluated).told_metric
    key = f"test_{metric.name}"
    if key not in later.then or key not in evaluated.metrics:
        return False
    return metric.sign * evaluated.metrics[key] <= metric.sign * later.then[key]


def _without_labels(later: LaterRows) -> tuple[str, Tone]:
    if later.drift:
        return "The rows have changed, so the model may have got worse.", "caution"
    if not later.model.profile:
        return "Nothing here can show whether the model is still good.", "caution"
    return "The rows look like those that the model learned from.", "good"


def _then_and_now(later: LaterRows, evaluated: EvaluatedModel) -> Answer:
    wording = wording_of(evaluated)
    metric = wording.told_metric
    key = f"test_{metric.name}"
    now = wording.quality("that came later")
    if key not in later.then or key not in evaluated.metrics:
        return Answer("quality", "Is it still good?", [*now, *later.remarks])
    before = later.then[key]
    after = evaluated.metrics[key]
    sentences = [
        f"{name_of(metric)}: {score_text(metric, before)} then, {score_text(metric, after)} now."
    ]
    if later.change:
        sentences[0] += f" {_finding(later.change, metric)}"
    bars = [
        Bar("Then", before, score_text(metric, before)),
        Bar("Now", after, score_text(metric, after), stressed=True),
    ]
    sentences += [*now, *later.remarks]
    return Answer("quality", "Is it still good?", sentences, [Bars(measure(metric), bars)])


def _finding(change: Change, told_in: Metric) -> str:
    """The sentences on its mistakes give the size of a bias."""
    shift = change.shift
    if shift.metric is BIAS:
        return f"Its answers now lean too {'high' if shift.now.value > 0 else 'low'}."
    if shift.metric is COVERAGE:
        return (
            f"But its ranges or shortlists hold the truth far less often: "
            f"{percent(shift.then.value)} then, {percent(shift.now.value)} now."
        )
    decline = "fall in its gain" if shift.metric.is_gain else "rise in its errors"
    return judged(_FINDINGS[change.verdict].format(decline), shift.metric, told_in)


def moves_in_words(moves: Sequence[ColumnMove]) -> list[str]:
    sentences = [_move(move) for move in moves[:_MOST_TOLD]]
    if len(moves) > _MOST_TOLD:
        sentences.append(f"In all, {len(moves):,} columns have changed.")
    return sentences


def _changes(later: LaterRows) -> list[str]:
    if later.moves:
        return moves_in_words(later.moves)
    if later.drift:
        return ["No single column has clearly changed, but the model's answers have shifted."]
    if not later.model.profile:
        return ["The model is too old to remember its rows, so changes cannot be seen."]
    return ["No column has clearly changed."]


def _move(move: ColumnMove) -> str:
    if move.rose is not None and move.code != "new_gaps":
        verb = "rose" if move.rose else "fell"
        return f"The typical {move.column} {verb} from {move.then_middle} to {move.now_middle}."
    return f"{move.column} {_MOVES.get(move.code, 'has another mix of values')}."


def _advice(later: LaterRows, evaluated: EvaluatedModel | None) -> list[str]:
    moved = joined([move.column for move in later.moves[:_MOST_TOLD]])
    if later.cause:
        moved = later.cause.column
    check = f"Find out why {moved} changed: a new unit or source can be mended in the table."
    checks = [check] if moved else []
    if not evaluated:
        return [*checks, f"Score it as soon as the true {later.model.target} is known."]
    if not later.change:
        return ["Score it again on the next rows, and compare the two.", *checks]
    few = wording_of(evaluated).rows_with_half_the_error()
    if later.verdict == "worse" and few and not later.cause:
        return [
            f"First check the true {later.model.target} of its worst rows: half of the squared "
            f"error comes from {counted(few, 'row')}.",
            "If those are right, train it again on recent rows.",
        ]
    if later.verdict == "worse" and moved:
        return [check, "If the change is real, train the model again on recent rows."]
    if later.verdict == "worse":
        return ["Train it again on recent rows, and replace it if the new one does better."]
    if later.verdict == "unclear":
        so_far = "It may have got worse."
        if _looks_no_worse(later, evaluated):
            so_far = "It looks no worse so far."
        return [f"{so_far} {what_would_settle(later.change)}", *checks]
    if not evaluated.skill.is_shown:
        return ["Score it again on more rows before relying on it.", *checks]
    if wording_of(evaluated).caveats():
        return ["Train it again on recent rows, and see whether that mends it.", *checks]
    return ["Keep it, and score it again on the next rows.", *checks]
