"""The run of an estimator's `fit`, which has cross-validated scores and no test rows."""

import math
import uuid

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.page import Opening, Page
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording.leaderboard import conclusion_of, skill_warnings
from trialbook.selection.leaderboard import Leaderboard
from trialbook.tracking.invocation import invoke
from trialbook.tracking.publishing import publishing


def publish_fit(chosen: EvaluatedModel, leaderboard: Leaderboard) -> str:
    """Log one run with the chosen model, and give its id."""
    key = uuid.uuid4().hex
    dataset = chosen.dataset
    for row in leaderboard.standings:
        if math.isfinite(row.score):
            chosen.metrics[f"{row.family}.cv_{leaderboard.metric.name}"] = row.score
    conclusion = conclusion_of(leaderboard, chosen)
    warnings = [*skill_warnings(leaderboard, chosen), *dataset.warnings]
    report = RunReport(chosen, warnings, conclusion)
    with invoke(dataset.settings) as call, publishing(call, dataset) as publisher:
        publisher.open(key, "fit", f"fit {chosen.family}")
        publisher.submit(key, report)
        publisher.write_results(key, report)
        publication = publisher.publication(key, warnings)
        headline = f"{chosen.family} was fitted on all {len(dataset.table):,} rows, with no test."
        opening = Opening(headline, "good" if leaderboard.beats_baseline else "bad", [])
        page = Page(publication.title, opening, publication.warnings)
        publisher.close(key, page, conclusion)
    return publication.run_id
