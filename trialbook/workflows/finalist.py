"""A finished model with its scores, and the recipe that makes it again."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from trialbook.evaluation.metrics import METRICS
from trialbook.evaluation.outcome import Outcome, Scored, evaluate
from trialbook.models.custom import describe
from trialbook.models.model import Decision, Model
from trialbook.tables.selection import DROPPED
from trialbook.tuning.refit import Refit
from trialbook.versions import FORMAT, library_versions
from trialbook.workflows.problem import Problem


@dataclass(frozen=True, eq=False)
class Finalist:
    problem: Problem
    outcome: Outcome
    refits: Sequence[Refit]

    @classmethod
    def of(cls, problem: Problem, refit: Refit, decision: Decision) -> "Finalist":
        return cls.mixed(problem, refit.member.family, [refit], [1.0], decision)

    @classmethod
    def mixed(
        cls,
        problem: Problem,
        family: str,
        refits: Sequence[Refit],
        weights: Sequence[float],
        decision: Decision,
    ) -> "Finalist":
        """This is the one place where the test rows' labels are compared with a model's answers."""
        table, alone = problem.table, refits[0].member.family == family
        members = tuple(replace(r.member, weight=w) for r, w in zip(refits, weights, strict=True))
        columns = table.features
        model = Model(
            members, columns, table.classes, table.label_type, table.target, table.header, decision
        )
        params = (
            describe(refits[0].params)
            if alone
            else {f"weight_{m.family}": m.weight for m in members}
        )
        scored = Scored.mixed([refit.scored for refit in refits], weights)
        fit = refits[0].fit if alone else None
        outcome = evaluate(family, params, model, table, problem.split, scored, fit)
        outcome.metrics["fit_seconds"] = sum(refit.seconds for refit in refits)
        if decision.threshold is not None:
            outcome.metrics["threshold"] = decision.threshold
        if decision.calibration:
            outcome.metrics["calibration_sharpness"] = decision.calibration.sharpness
        return cls(problem, outcome, refits)

    def recipe(self) -> dict[str, Any]:
        table, settings, model = self.problem.table, self.problem.settings, self.outcome.model
        members = [
            {"family": m.family, "weight": m.weight, "params": describe(r.params), "rows": r.rows}
            for m, r in zip(model.members, self.refits, strict=True)
        ]
        test_data = settings.test_data
        dropped = [column.name for column in table.columns if column.left_out == DROPPED]
        return {
            "format": FORMAT,
            "family": self.outcome.family,
            "members": members,
            "decision": asdict(model.decision),
            "table": {"name": table.name, "path": table.path, "digest": table.digest},
            "test_data": test_data if isinstance(test_data, str | None) else "DataFrame",
            "settings": settings.for_rerun() | {"features": list(table.requested), "drop": dropped},
            "device": settings.device,
            "versions": library_versions(),
        }

    def in_words(self) -> str:
        outcome, decision = self.outcome, self.outcome.model.decision
        metrics, rows = outcome.metrics, len(outcome.split.test)
        right = round(metrics["test_accuracy"] * rows)
        words = (
            f"On {rows:,} test rows that it never saw, {outcome.family} gets {right:,} right: "
            f"{metrics['test_accuracy']:.1%}, and the true rate is likely between "
            f"{metrics['test_accuracy_low']:.1%} and {metrics['test_accuracy_high']:.1%}."
        )
        if metrics.get("test_roc_auc_low", 1) <= 0.5:
            words += " These rows do not show that it tells the classes apart better than chance."
        if decision.calibration:
            words += " Its probabilities are calibrated, since the folds showed that this helps."
        if decision.threshold is not None and decision.positive is not None:
            words += (
                f" It predicts {outcome.table.classes[decision.positive]!r} from a probability of "
                f"{decision.threshold:.3g}, the best threshold on the folds for "
                f"{METRICS[self.problem.settings.metric].title}."
            )
        return words
