"""A comparison's conclusion, in an analyst's terms."""

import math

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.registry import BASELINE, SCORECARD
from trialbook.lists import joined
from trialbook.reporting.wording import wording_for
from trialbook.reporting.wording.phrases import more_rows
from trialbook.rounding import shown
from trialbook.selection.leaderboard import Leaderboard

_ENOUGH_FOLDS = 4


def verdict_on_folds(board: Leaderboard, chosen: str) -> str:
    """Say what is known once the search ends. The test rows may yet show more."""
    scores = {row.family: shown(row.score, 3) for row in board.standings}
    if chosen == BASELINE:
        return "No model beats the baseline on the folds. Testing and saving the models."
    doubt = "" if board.beats_baseline else ", which may be no real lead"
    return (
        f"The folds choose {chosen}: its {board.metric.title} is {scores[chosen]} against the "
        f"baseline's {scores[BASELINE]}{doubt}. Testing and saving the models."
    )


def conclusion_of(board: Leaderboard, chosen: EvaluatedModel) -> str:
    if not board.beats_baseline:
        return _no_skill(board, chosen)
    sentences = [f"The chosen model is {chosen.family}: {_reason(board, chosen)}."]
    tied = _with_verdict(board, "tied")
    if tied and chosen.family == board.best:
        verb = "is" if len(tied) == 1 else "are"
        sentences.append(f"Tied with it {verb} {joined(tied)}.")
    if board.recommended != chosen.family:
        sentences.append(f"--prefer simplest would take {board.recommended}.")
    return " ".join(sentences + _what_is_unclear(board) + _cost_of_reading(board))


def skill_warnings(board: Leaderboard, chosen: EvaluatedModel) -> list[Notice]:
    return [] if board.beats_baseline else [Notice("no_skill", None, _no_skill(board, chosen))]


def _no_skill(board: Leaderboard, chosen: EvaluatedModel) -> str:
    wording = wording_for(chosen.dataset)
    message = (
        f"No model is shown to beat the baseline, which only predicts {wording.baseline_words}: "
        f"chance could explain any lead in {chosen.task.skill_metrics[0].title}. "
        f"{wording.without_skill}"
    )
    folds = max((gap.size for gap in board.gaps.values() if gap), default=_ENOUGH_FOLDS)
    if folds < _ENOUGH_FOLDS:
        message += f" With only {folds} folds little can be shown: raise --folds."
    return message


def _reason(board: Leaderboard, chosen: EvaluatedModel) -> str:
    metric = board.metric.title
    beats = "beats the baseline"
    if not chosen.is_plainly_better and board.metric != chosen.task.plain_metric:
        beats += f" in {metric}"  # a model may do so in log loss, and still decide no better
    if chosen.family != board.best:
        return f"it {beats}, and is the simplest family that is tied with {board.best}"
    if any(gap.b_leads for gap in board.gaps.values() if gap):  # only the blend is best so
        return (
            f"it {beats}, no family has a clearly better {metric}, and a mean of several models "
            "is steadier than any one of them"
        )
    return f"it has the best cross-validated {metric}, and {beats}"


def _what_is_unclear(board: Leaderboard) -> list[str]:
    unclear = _with_verdict(board, "unclear")
    if not unclear:
        return []
    gaps = [board.gaps[name] for name in unclear]
    growth = min(gap.growth_needed if gap else math.inf for gap in gaps)
    verb = "is" if len(unclear) == 1 else "are"
    settle = "settle that" if len(unclear) == 1 else "begin to settle that"
    return [
        f"It is unclear whether {joined(unclear)} {verb} worse than {board.best}: "
        f"{more_rows(growth)} would {settle}."
    ]


def _cost_of_reading(board: Leaderboard) -> list[str]:
    scores = {row.family: shown(row.score, 3) for row in board.standings}
    if SCORECARD not in scores or board.best == SCORECARD:
        return []
    standing = {
        "tied": "so it costs little or nothing",
        "unclear": "a cost that may be chance",
        "worse": "which is a real cost",
    }[board.verdicts[SCORECARD]]
    return [
        f"A scorecard, which a person can read whole, has a {board.metric.title} of "
        f"{scores[SCORECARD]} against {scores[board.best]}, {standing}."
    ]


def _with_verdict(board: Leaderboard, verdict: str) -> list[str]:
    verdicts = board.verdicts
    return [name for name in verdicts if verdicts[name] == verdict and name != BASELINE]
