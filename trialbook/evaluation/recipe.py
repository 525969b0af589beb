"""A finished model with its scores, and the recipe that makes it again."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from trialbook.data.selection import DROPPED
from trialbook.evaluation.evaluated_model import EvaluatedModel, Scored, evaluate
from trialbook.families.custom import describe
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFit
from trialbook.models.model import Decision, Model
from trialbook.tasks.classification.metrics import METRICS
from trialbook.versions import FORMAT, library_versions


@dataclass(frozen=True, eq=False)
class Finalist:
    dataset: Dataset
    evaluated: EvaluatedModel
    refits: Sequence[FinalFit]

    @classmethod
    def of(cls, dataset: Dataset, refit: FinalFit, decision: Decision) -> "Finalist":
        return cls.mixed(dataset, refit.member.family, [refit], [1.0], decision)

    @classmethod
    def mixed(
        cls,
        dataset: Dataset,
        family: str,
        refits: Sequence[FinalFit],
        weights: Sequence[float],
        decision: Decision,
    ) -> "Finalist":
        """The one place where the test rows' labels meet a model's answers."""
        table, alone = dataset.table, refits[0].member.family == family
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
        evaluated = evaluate(family, params, model, table, dataset.split, scored, fit)
        evaluated.metrics["fit_seconds"] = sum(refit.seconds for refit in refits)
        if decision.threshold is not None:
            evaluated.metrics["threshold"] = decision.threshold
        if decision.calibration:
            evaluated.metrics["calibration_sharpness"] = decision.calibration.sharpness
        return cls(dataset, evaluated, refits)

    def recipe(self) -> dict[str, Any]:
        table, settings, model = self.dataset.table, self.dataset.settings, self.evaluated.model
        members = [
            {"family": m.family, "weight": m.weight, "params": describe(r.params), "rows": r.rows}
            for m, r in zip(model.members, self.refits, strict=True)
        ]
        test_data = settings.test_data
        dropped = [column.name for column in table.columns if column.left_out == DROPPED]
        return {
            "format": FORMAT,
            "family": self.evaluated.family,
            "members": members,
            "decision": asdict(model.decision),
            "table": {"name": table.name, "path": table.path, "digest": table.digest},
            "test_data": test_data if isinstance(test_data, str | None) else "DataFrame",
            "settings": settings.for_rerun() | {"features": list(table.requested), "drop": dropped},
            "device": settings.device,
            "versions": library_versions(),
        }

    def in_words(self) -> str:
        evaluated, decision = self.evaluated, self.evaluated.model.decision
        metrics, rows = evaluated.metrics, len(evaluated.split.test)
        right = round(metrics["test_accuracy"] * rows)
        words = (
            f"On {rows:,} test rows that it never saw, {evaluated.family} gets {right:,} right: "
            f"{metrics['test_accuracy']:.1%}, and the true rate is likely between "
            f"{metrics['test_accuracy_low']:.1%} and {metrics['test_accuracy_high']:.1%}."
        )
        if metrics.get("test_roc_auc_low", 1) <= 0.5:
            words += " These rows do not show that it tells the classes apart better than chance."
        if decision.calibration:
            words += " Its probabilities are calibrated, since the folds showed that this helps."
        if decision.threshold is not None and decision.positive is not None:
            words += (
                f" It predicts {evaluated.table.classes[decision.positive]!r} from a probability of "
                f"{decision.threshold:.3g}, the best threshold on the folds for "
                f"{METRICS[self.dataset.settings.metric].title}."
            )
        return words
