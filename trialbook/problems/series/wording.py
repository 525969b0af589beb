"""A forecasting model's results in words."""

from functools import cached_property

import numpy as np

from trialbook.families.registry import BASELINE
from trialbook.lists import joined
from trialbook.problems.series.bands import Forecasts
from trialbook.problems.series.claims import Claim, Claims
from trialbook.problems.series.evaluated import EvaluatedForecast
from trialbook.problems.series.metrics import ERROR_SHARE, MAE
from trialbook.problems.series.parts import HOLIDAYS, LEVEL, SEASON
from trialbook.problems.series.rows import CHRONOS
from trialbook.reporting.wording.numbers import NumberWording
from trialbook.reporting.wording.phrases import counted, percent, predicate, score_text
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric

_MOST_NAMED = 3  # series


def lean_in_words(bias: float) -> str:
    return f"{percent(abs(bias))} too {'high' if bias > 0 else 'low'}"


class ForecastWording(NumberWording):
    evaluated: EvaluatedForecast

    baseline_words = "a repeat of earlier values"
    without_skill = "The model may still be the better guess; a longer history would show it."

    @property
    def rival(self) -> str:
        return self.evaluated.dataset.design.baseline_words

    @property
    def baseline_label(self) -> str:
        return "No model"

    @property
    def told_metric(self) -> Metric:
        """Series differ in size, so an error in the target's units suits none of them."""
        has_share = f"test_{ERROR_SHARE.name}" in self.evaluated.metrics
        return ERROR_SHARE if self._has_many_series and has_share else MAE

    @cached_property
    def claims(self) -> Claims:
        return Claims.of(self.evaluated)

    def prediction(self) -> list[str]:
        evaluated = self.evaluated
        dataset = evaluated.dataset
        layout = dataset.design.layout
        what = layout.target.name
        if layout.series:
            what += f" for each {joined([column.name for column in layout.series])}"
        span = layout.frequency.steps_in_words(dataset.design.horizon)
        if not evaluated.coming:
            return [f"It forecasts {what}, up to {span} ahead.", self._kind()]
        first, last = map(dataset.history.when, np.unique(evaluated.coming.targets.times)[[0, -1]])
        period = f"for the {span} from {first} to {last}" if first != last else f"{span} ahead"
        # The other families' models are not asked for the coming steps.
        numbers = self._numbers() if evaluated.is_chosen else []
        return [f"It forecasts {what}, {period}.", *numbers, self._kind(), *self._unused_plans()]

    def _numbers(self) -> list[str]:
        evaluated = self.evaluated
        assert evaluated.coming
        assert evaluated.forecasts
        assert evaluated.totals
        history = evaluated.dataset.history
        targets = evaluated.coming.targets
        count = len(np.unique(targets.series))
        if count > 1:
            return [f"All {count:,} series together come to {self._amount(evaluated.totals, 0)}."]
        first = f"For {history.when(targets.times[0])} it is {self._amount(evaluated.forecasts, 0)}"
        if len(targets.times) == 1:
            return [f"{first}."]
        return [f"{first}.", f"In all it comes to {self._amount(evaluated.totals, -1)}."]

    def _amount(self, forecasts: Forecasts, row: int) -> str:
        forecasting = self.evaluated.backtest.forecasting
        words = shown(forecasts.prediction[row])
        if forecasts.low is not None and forecasts.high is not None and forecasting.coverage:
            ends = f"{shown(forecasts.low[row])} to {shown(forecasts.high[row])}"
            words += f" ({percent(forecasting.coverage)} range: {ends})"
        if forecasts.quantile is not None and forecasting.quantile:
            quantity = shown(forecasts.quantile[row])
            words += f", and {quantity} is enough {percent(forecasting.quantile)} of the time"
        return words

    def _kind(self) -> str:
        if self.evaluated.dataset.design.medians:
            return (
                "These are medians: the truth is as likely to be higher as lower. They do not add "
                "up, and where there are many zeros their sum is far too low."
            )
        return "These are expected values, so they can be added up."

    def _unused_plans(self) -> list[str]:
        design = self.evaluated.dataset.design
        families = {member.family for member in self.evaluated.model.members}
        if families - self.evaluated.task.own_families.keys():
            return []
        unused = [column.name for column in design.layout.known]
        if CHRONOS in families:
            unused = list(design.monotone)
        if not unused:
            return []
        return [f"This model does not use {joined(unused)}, so another plan would change nothing."]

    def makeup(self) -> list[str]:
        """Say what each part adds to the sum of the series that have parts."""
        evaluated = self.evaluated
        assert evaluated.coming
        has_parts = np.isfinite(evaluated.parts[LEVEL])
        targets = evaluated.coming.targets.take(has_parts)
        _, step = np.unique_inverse(targets.times)
        by_step = {
            name: np.bincount(step, values[has_parts]) for name, values in evaluated.parts.items()
        }
        level = by_step.pop(LEVEL)
        season = by_step.pop(SEASON)
        sentences = []
        if season.any():
            swing = " and ".join(dict.fromkeys(map(_signed, (season.min(), season.max()))))
            step_name = evaluated.dataset.design.layout.frequency.step_name
            sentences.append(
                f"The level is about {shown(level.mean(), 3)} each {step_name}, and the season "
                f"moves it by {'between ' if np.ptp(season) else ''}{swing}."
            )
        effects = []
        for name, effect in by_step.items():
            subject = f"the planned {name} beside its recent values"
            if name == HOLIDAYS:
                subject = "the holidays"
            effects.append(f"{_signed(effect.sum())} from {subject}")
        if effects:
            sentences.append(f"The total includes {joined(effects)}.")
        if sentences and not has_parts.all():
            sentences.append(f"That is for the {len(np.unique(targets.series)):,} largest series.")
        return [" ".join(sentences)] if sentences else []

    def quality(self, rows: str = "that it never saw") -> list[str]:
        scores = self.evaluated.metrics
        metric = self.told_metric
        key = f"test_{metric.name}"
        said = _off_by(metric, scores[key])
        if {f"{key}_low", f"{key}_high"} <= scores.keys():
            low, high = (score_text(metric, scores[f"{key}_{end}"]) for end in ("low", "high"))
            said += f" (likely {low} to {high})"
        periods = counted(self.evaluated.backtest.windows, "period")
        of_baseline = score_text(metric, scores[f"baseline_{metric.name}"])
        return [
            f"Tried on {periods} {rows}, it {said}.",
            f"Simply {self.rival} was off by {of_baseline}.",
            *self._by_loss(),
            *self._on_folds(),
            *self._bias(),
            *self.coverage(),
        ]

    def leads_by(self, metric: Metric) -> bool:
        return metric(self.evaluated.test) < metric(self.evaluated.baseline)

    def _by_loss(self) -> list[str]:
        """The headline rests on the loss, which may tell another story than the plain error."""
        loss = self.evaluated.task.loss
        of_baseline = loss(self.evaluated.baseline)
        if self.leads_by(loss) == self.leads_by(self.told_metric) or not of_baseline:
            return []
        ways = ["each series counting alike"] if self._has_many_series else []
        if not self.evaluated.dataset.design.medians:
            ways.append("large errors counting most")
        ratio = shown(loss(self.evaluated.test) / of_baseline, 2)
        how = f"With {joined(ways)}" if ways else "Beside the series' usual changes"
        return [f"{how}, its errors were {ratio} times as large as that."]

    def _on_folds(self) -> list[str]:
        """The headline rests on the folds too, which may tell another story than the test."""
        of_folds = self.evaluated.of_folds
        if not of_folds or self.evaluated.family == BASELINE:
            return []
        metric = self.told_metric
        own = score_text(metric, metric(of_folds.predictions))
        return [
            f"From {counted(of_folds.windows, 'earlier starting point')}, on which it was chosen, "
            f"it was off by {own} against {score_text(metric, metric(of_folds.baseline))}."
        ]

    def _bias(self) -> list[str]:
        bias = self.claims.bias
        if not bias:
            return []
        words = f"Added up, its test forecasts were {lean_in_words(bias.tested)}"
        if bias.is_far and not bias.is_clear:
            return [f"{words}, which may be chance."]
        return [f"{words}."]

    def coverage(self) -> list[str]:
        claims = self.claims
        sentences = []
        if claims.band:
            held = self._held(claims.band, claims.band_of_totals)
            sentences.append(f"Its {percent(claims.band.meant)} range held {held}.")
        if claims.quantile:
            held = self._held(claims.quantile, claims.quantile_of_totals)
            sentences.append(
                f"Its {percent(claims.quantile.meant)} quantity was enough for {held}."
            )
        return sentences

    def _held(self, of_steps: Claim, of_totals: Claim | None) -> str:
        words = f"{percent(of_steps.tested)} of the values"
        if of_totals:
            words += f", and {percent(of_totals.tested)} of the totals"
        far = [claim for claim in (of_steps, of_totals) if claim and claim.is_far]
        if far and not any(claim.is_clear for claim in far):
            words += ", though the tests are few"
        return words

    def caveats(self) -> list[str]:
        """Tell the claims that have failed, in words that follow "but"; the gravest comes first."""
        claims = self.claims
        caveats = []
        if claims.bias and claims.bias.has_failed:
            caveats.append(f"added up it was {lean_in_words(claims.bias.tested)} in its tests")
        of_shares = [
            (claims.band, "range held", "values"),
            (claims.quantile, "quantity was enough for", "values"),
            (claims.band_of_totals, "range held", "totals"),
            (claims.quantile_of_totals, "quantity was enough for", "totals"),
        ]
        too_rarely, too_often = [], []
        for claim, held, things in of_shares:
            if not (claim and claim.has_failed):
                continue
            subject = f"its {percent(claim.meant)} {held}"
            share = f"{percent(claim.tested)} of the tested {things}"
            if claim.tested < claim.meant:
                too_rarely.append(f"{subject} only {share}")
            else:
                too_often.append(f"{subject} {share}, which is more cautious than asked")
        return caveats + too_rarely + too_often

    def mistakes(self) -> list[str]:
        backtest = self.evaluated.backtest
        metric = self.told_metric
        sentences = []
        if len(backtest.by_step) > 1:
            near = int(backtest.by_step["steps_ahead"][len(backtest.by_step) // 2 - 1])
            is_near = backtest.rows.targets.steps <= near
            errors = [metric(backtest.predictions.take(rows)) for rows in (is_near, ~is_near)]
            span = backtest.history.layout.frequency.steps_in_words(near)
            if np.isfinite(errors).all():
                sentences.append(
                    f"Up to {span} ahead it was off by {score_text(metric, errors[0])}, and "
                    f"further ahead by {score_text(metric, errors[1])}."
                )
        if not self._has_many_series:
            return sentences + super().mistakes()[-1:]
        if metric is ERROR_SHARE:
            sentences += self._of_totals()
        named = []
        for row in backtest.by_series.head(_MOST_NAMED).to_dict("records"):
            share = row[ERROR_SHARE.name]
            size = f"{percent(share)} of its values" if np.isfinite(share) else "all were 0"
            named.append(f"{row['series']} ({size})")
        return [*sentences, f"The largest errors were those of {joined(named)}."]

    def _of_totals(self) -> list[str]:
        """A single step of a slow series is far off under any model, and its total much less."""
        backtest = self.evaluated.backtest
        windows = backtest.rows.targets.window_numbers
        errors = np.abs(np.bincount(windows, backtest.forecasts.prediction - backtest.true))
        if len(errors) == len(windows):
            return []
        share = errors.sum() / np.abs(backtest.true).sum()
        return [f"A series' total over a whole period was off by {percent(share)}."]

    def rows_with_half_the_error(self) -> int:
        return 0

    def overfitting(self) -> list:
        """A model's errors on its own rows are no measure of another period's."""
        return []

    @property
    def _has_many_series(self) -> bool:
        return len(self.evaluated.backtest.by_series) > 1


def _off_by(metric: Metric, value: float) -> str:
    return predicate(metric, value).replace("is off", "was off")


def _signed(amount: float) -> str:
    return f"{'+' if amount > 0 else ''}{shown(amount, 3)}" if amount else "0"
