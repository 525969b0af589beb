"""The run of an estimator's `fit`, which has cross-validated scores and no test rows."""

import uuid

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.page import Opening, Page
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording.leaderboard import conclusion_of, skill_warnings
from trialbook.selection.leaderboard import Leaderboard
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publishing


def publish_fit(call: Invocation, chosen: EvaluatedModel, leaderboard: Leaderboard) -> str:
    """Log one run with the chosen model, and give its id."""
    key = uuid.uuid4().hex
    dataset = chosen.dataset
    conclusion = conclusion_of(leaderboard, chosen)
    warnings = [*skill_warnings(leaderboard, chosen), *dataset.warnings]
    with publishing(call, dataset) as publisher:
        publisher.open(key, "fit", f"fit {chosen.family}")
        publisher.submit(key, RunReport(chosen, warnings, conclusion))
        publication = publisher.publication(key, warnings)
        headline = f"{chosen.family} was fitted on all {len(dataset.table):,} rows, with no test."
        opening = Opening(headline, "good" if leaderboard.beats_baseline else "bad", [])
        page = Page(publication.title, opening, publication.warnings)
        publisher.close(key, page, conclusion)
    return publication.run_id
