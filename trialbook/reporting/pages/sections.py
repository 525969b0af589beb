"""The analyst's questions about a scored model, each answered by a section of the report."""

import shlex
from dataclasses import dataclass

import pandas as pd

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.trials import scored_trials
from trialbook.lists import joined
from trialbook.reporting.page import Block, Bullets, Commands, Drawn, Grid, Section
from trialbook.reporting.pages.opening import at_random
from trialbook.reporting.pages.protected import protected_section
from trialbook.reporting.pages.scorecard import scorecard_blocks
from trialbook.reporting.pages.tables import (
    leaderboard_grid,
    meanings_of_scores,
    scores_grid,
    segments_grid,
)
from trialbook.reporting.publication import Publication
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.phrases import counted, percent, quoted
from trialbook.reporting.wording.trials import best_trial, narrow_spans, prospects
from trialbook.rounding import short, shown

_SUSPECTS_LISTED = 10
_CELLS_LISTED = 3  # of a suspect row
_TRIALS_LISTED = 5
_UNUSED_LISTED = 20


@dataclass(frozen=True)
class Sections:
    report: RunReport
    publication: Publication
    drawn: Drawn

    def of_new_model(self) -> list[Section]:
        return [
            Section("scorecard", "What is on the scorecard?", scorecard_blocks(self._evaluated)),
            self.scores(),
            self.protected(),
            self.choice(),
            self.reliance(),
            self.mistakes(),
            self.suspects(),
            self.decisions(),
            self.search(),
            self.insides(),
            self.data(),
            self.use(),
        ]

    def of_later_rows(self) -> list[Section]:
        uri = shlex.quote(self.publication.model_uri)
        unseen = self._files("rows_that_neither_saw.csv")
        renewing = [
            "The first command repeats the model's job on recent rows. The second lets the new "
            "model replace this one only if it really does better.",
            Commands(
                [
                    f"trialbook retrain {uri} {self._files('recent_rows.csv')}",
                    f"trialbook promote NEW_MODEL_URI NAME@ALIAS {unseen}",
                ]
            ),
            *self.origin(),
        ]
        return [
            self.scores(),
            self.protected(),
            self.mistakes(),
            self.suspects(),
            self.reliance(),
            self.decisions(),
            self.data(),
            Section("use", "How do I train it again?", renewing),
        ]

    def scores(self) -> Section:
        evaluated = self._evaluated
        headline = evaluated.task.headline
        sentences = [f"The scores are of {counted(len(evaluated.test), 'test row')}."]
        if self.report.later:
            sentences = [self.report.conclusion, "Below, these later rows are the test rows."]
        else:
            sentences += [evaluated.split.reason, *at_random(evaluated)]
        training = evaluated.metrics.get(f"train_{headline.name}")
        if training is not None:
            sentences.append(f"On the training rows, {headline.title} is {shown(training, 3)}.")
        blocks = [
            " ".join([*sentences, *wording_of(evaluated).method()]),
            scores_grid(evaluated),
            meanings_of_scores(evaluated),
            *self._pictures("confusion_matrix", "predicted_vs_true", "probability_curves"),
        ]
        return Section("scores", "How good is it by every measure?", blocks)

    def protected(self) -> Section:
        return protected_section(self.report.protected)

    def choice(self) -> Section:
        report = self.report
        blocks: list[Block] = []
        if report.leaderboard:
            blocks = [
                report.conclusion,
                "Every family was scored on the same folds, and the choice was made there. The "
                "test scores played no part in it. Each family has its own run under this one.",
                leaderboard_grid(report),
                *self._pictures("leaderboard", "boundaries", "surfaces", "permutation_by_family"),
            ]
        return Section("comparison", "Why this model?", blocks)

    def reliance(self) -> Section:
        blocks = self._pictures("permutation_importance", "partial_dependence", "top_words")
        blocks += self._pictures("decision_boundary", "prediction_surface")
        return Section("reliance", "How does the prediction move with each column?", blocks)

    def mistakes(self) -> Section:
        report = self.report
        blocks = self._pictures("class_scores", "residuals")
        by_class = wording_of(self._evaluated).class_scores()
        if by_class is not None and (not any(blocks) or self._evaluated.task.coverage):
            blocks.append(
                _grid(by_class.round(3).rename(columns=lambda name: name.replace("_", " ")))
            )
        if report.weak_segments:
            blocks += [
                "It is clearly worse on these test rows, allowing for how many were looked at:",
                Bullets([segment.words for segment in report.weak_segments]),
            ]
        elif not report.within_comparison:
            blocks.append(
                "No value or range of a column marks out rows where it is worse than expected."
            )
        return Section("mistakes", "On which rows is it worst?", [*blocks, segments_grid(report)])

    def suspects(self) -> Section:
        insights = self.report.insights
        blocks: list[Block] = []
        if insights.knows("suspects"):
            first = insights.suspects.head(_SUSPECTS_LISTED)
            first = first[first["true"] != first["prediction"]]
            blocks = [self._about_suspects(), self._with_cells(first)]
            if first.empty:
                blocks = ["The model agrees with every label that it was asked about."]
        return Section("suspects", "Which labels look wrong?", blocks)

    def decisions(self) -> Section:
        evaluated = self._evaluated
        lift = wording_of(evaluated).lift()
        if lift is None:
            return Section("decisions", "", [])
        positive = quoted(evaluated.table.classes[evaluated.test.positive])
        headings = ["top", "from probability", f"are {positive}", f"of all {positive}", "lift"]
        rows = []
        for row in lift.itertuples():
            shares = [percent(row.precision), percent(row.recall)]
            rows.append(
                [f"{row.top_share:.0%}", f"{row.from_probability:.2f}", *shares, f"{row.lift:.1f}"]
            )
        blocks = [
            f"Take the test rows from the likeliest to have {evaluated.table.target} {positive} "
            "down. Lift is how many times more of them are found than by picking at random.",
            Grid(headings, rows),
            *self._pictures("cost_curve"),
        ]
        return Section("decisions", "What if we act only on the likeliest rows?", blocks)

    def search(self) -> Section:
        study = self.report.study
        blocks: list[Block] = []
        if study:
            blocks = [
                " ".join([best_trial(study), prospects(study), *narrow_spans(study)]),
                self._best_trials(),
                *self._pictures("optimization_history", "parameter_importance", "parameter_scores"),
                *self._pictures("parameter_losses", "parameter_landscape"),
            ]
        return Section("study", "Would more trials help?", blocks)

    def insides(self) -> Section:
        evaluated = self._evaluated
        sentences = [f"Its family is {evaluated.family}."]
        if not (self.report.leaderboard or self.report.study):
            sentences.append(self.report.conclusion)
        settings = [[name, short(value)] for name, value in evaluated.params.items()]
        members = len(evaluated.model.members)
        if len(evaluated.fits) == 1 and members > 1:
            sentences.append(f"It is the mean of {members} models, and pictures show the first.")
        blocks = [
            " ".join(sentences),
            Grid(["parameter", "value"], settings) if settings else None,
            *self._pictures("weights", "gain_importance", "shap", "first_tree", "loss_curve"),
            *self._pictures("sub_model_boundaries", "sub_model_losses"),
        ]
        return Section("model", "What is inside the model?", blocks)

    def data(self) -> Section:
        evaluated = self._evaluated
        table = evaluated.table
        unused = [column for column in table.columns if column.left_out]
        facts = [
            f"{table.name} has {counted(len(table), 'row')} with a label and "
            f"{counted(len(table.features), 'feature')}: {evaluated.split.description}. Its "
            f"digest is {table.digest}.",
            *table.notes,
        ]
        for column in unused[:_UNUSED_LISTED]:
            facts.append(f"{column.name} is not used: {str(column.left_out).rstrip('.')}.")
        if len(unused) > _UNUSED_LISTED:
            facts.append(f"Columns not used, besides these: {len(unused) - _UNUSED_LISTED:,}.")
        if not any(column.missing for column in table.columns):
            facts.append("No value is missing.")
        pictures = self._pictures(
            "class_balance", "target_distribution", "missing_values", "feature_pairs"
        )
        return Section("data", "What is in the table?", [Bullets(facts), *pictures])

    def use(self) -> Section:
        published = self.publication
        new_rows = self._files("new_rows.csv")
        uri = shlex.quote(published.model_uri)
        blocks: list[Block] = [
            "Run these where the run is stored, or with MLFLOW_TRACKING_URI set to its store. They "
            "predict a file, serve the model, and score it on later rows. The model prepares its "
            "columns itself.",
            Commands(
                [
                    f"trialbook predict {uri} {new_rows} --output predictions.csv",
                    f"mlflow models serve -m {uri} --env-manager local",
                    f"trialbook evaluate {uri} {self._files('later_rows.csv')}",
                ]
            ),
            "This fits it again from its record, and draws all of its pictures:",
            Commands([f"trialbook rerun {shlex.quote(published.run_id)}"]),
            *self.origin(),
        ]
        return Section("use", "How do I use it, or make it again?", blocks)

    def origin(self) -> list[Block]:
        blocks: list[Block] = []
        if self.publication.command:
            blocks += ["This made the run:", Commands([self.publication.command])]
        if self.drawn.tables:
            blocks.append(
                f"Its artifacts have the full tables: {joined(sorted(self.drawn.tables))}."
            )
        return blocks

    @property
    def _evaluated(self) -> EvaluatedModel:
        return self.report.evaluated

    def _files(self, of_table: str) -> str:
        return self.report.pages.example_files(self._evaluated.dataset, of_table)

    def _pictures(self, *names: str) -> list[Block]:
        return [self.drawn.pictures.get(name) for name in names]

    def _about_suspects(self) -> str:
        evaluated = self._evaluated
        ranked = len(self.report.insights.suspects)
        doubt = wording_of(evaluated).doubt_in_words
        words = (
            f"Of {counted(ranked, 'row')}, each predicted by a model that had not seen it, these "
            f"disagree most with their label. Doubt is {doubt}. Look them up by their row in the "
            "file: a label may be wrong, or the row unusual."
        )
        if evaluated.fits and ranked == len(evaluated.test):
            words += " Only test rows are ranked here; result.suspect_rows in Python has all."
        return words

    def _with_cells(self, suspects: pd.DataFrame) -> Grid:
        insights = self.report.insights
        first = suspects.copy()
        for name in wording_of(self._evaluated).rounded_in_suspects:
            first[name] = [shown(value, 3) for value in first[name]]
        cells = self._evaluated.table.frame.loc[
            first.index, insights.leading_columns[:_CELLS_LISTED]
        ]
        return _grid(pd.concat([first, cells], axis=1))

    def _best_trials(self) -> Grid | None:
        study = self.report.study
        assert study
        complete = [trial for trial in scored_trials(study) if trial.state == "complete"]
        complete.sort(key=lambda trial: study.metric.sign * (trial.score or 0))
        rows = []
        for trial in complete[:_TRIALS_LISTED]:
            settings = ", ".join(f"{name}={short(value)}" for name, value in trial.sampled.items())
            rows.append([trial.number, shown(trial.score or 0, 3), settings])
        return Grid(["trial", "score", "parameters"], rows) if rows else None


def _grid(frame: pd.DataFrame) -> Grid:
    return Grid(list(frame.columns), list(frame.itertuples(index=False, name=None)))
