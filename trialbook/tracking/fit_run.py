"""The run of an estimator's `fit`, which has cross-validated scores and no test rows."""

import uuid

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.page import Opening, Page
from trialbook.reporting.run_report import RunReport
from trialbook.selection.leaderboard import Leaderboard
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publishing


def publish_fit(call: Invocation, chosen: EvaluatedModel, leaderboard: Leaderboard) -> str:
    """Log one run with the chosen model, and give its id."""
    key = uuid.uuid4().hex
    dataset = chosen.dataset
    warnings = [*leaderboard.warnings, *dataset.warnings]
    with publishing(call, dataset) as publisher:
        publisher.open(key, "fit", f"fit {chosen.family}")
        publisher.submit(key, RunReport(chosen, warnings, leaderboard.conclusion))
        publication = publisher.publication(key, warnings)
        headline = f"{chosen.family} was fitted on all {len(dataset.table):,} rows, with no test."
        opening = Opening(headline, "bad" if leaderboard.warnings else "good", [])
        page = Page(publication.title, opening, publication.warnings)
        publisher.close(key, page, leaderboard.conclusion)
    return publication.run_id
