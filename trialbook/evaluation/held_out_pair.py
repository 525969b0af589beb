"""A challenger beside an alias's holder where there are no later rows: on its own test rows.

Its answers there are those that its run stored, from before it learned from those rows. The holder
answers the ones that it was not fitted on, or else its own run's stored answers serve.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.known_model import KnownModel
from trialbook.evaluation.model_pair import FEWEST_ROWS, ModelPair, TooFewNewRows, TooSoon
from trialbook.evaluation.recipe import precedent_of, settings_of
from trialbook.evaluation.run_pair import answers_for_same_rows
from trialbook.evaluation.two_models import check_same_question, task_of_pair
from trialbook.io.cells import listed
from trialbook.settings import Settings

_ANSWERS = "^(prediction|probability_|output_)"  # the columns of test rows that a model gave


def own_test(known: KnownModel, source: Any, given: Settings) -> EvaluatedModel | None:
    """Give a model's test as its run scored it, if the source is the table that it learned from."""
    run = known.run
    if not run or run.test is None:
        return None
    problem = known.model.problem
    settings = replace(settings_of(run.recipe), related=given.related)
    try:
        dataset = problem.training.dataset(source, settings, precedent_of(run, "promote"))
    except InputError:
        return None
    is_same = dataset.table.digest == run.recipe["table"]["digest"]
    if not is_same or len(dataset.split.test) != len(run.test):
        return None
    return problem.judging.from_stored(known.model, dataset, run.test)


def pair_on_test_rows(
    models: Sequence[KnownModel], tested: EvaluatedModel, metric: Any = None
) -> ModelPair:
    """`tested` is the last of the models on its test rows, and any other is the holder."""
    holder = models[0]
    challenger = models[-1]
    weighted = tested.table.weights is not None
    check_same_question(holder.model, challenger.model, metric)
    unknown = set(holder.model.task.classes) - set(tested.task.classes)
    if unknown:
        raise InputError(f"The new model's test rows have no {listed(sorted(unknown))}.")
    task = replace(tested.task, chosen=task_of_pair(models, metric, weighted).metric)

    assert challenger.run
    stored = challenger.run.test
    assert stored is not None
    answers = stored if holder is challenger else _holders_answers(holder, challenger, tested)
    stored = stored.loc[answers.index]
    split = replace(tested.split, test=tested.split.test[answers.index])
    dataset = replace(tested.dataset, task=task, split=split)
    b = tested.problem.judging.from_stored(tested.model, dataset, stored)
    b.skill = tested.skill  # for which all its test rows count

    context = stored.drop(columns=stored.filter(regex=_ANSWERS).columns)
    as_given = holder.model.task.read_predictions(context.join(answers.filter(regex=_ANSWERS)))
    outputs, predicted = task.translated(holder.model.task, as_given.outputs, as_given.predicted)
    a = replace(b.test, outputs=outputs, predicted=predicted)
    return ModelPair(models, b, a, 0, [], are_test_rows=True)


def _holders_answers(
    holder: KnownModel, challenger: KnownModel, tested: EvaluatedModel
) -> pd.DataFrame:
    """Give them under the positions of the challenger's test rows."""
    enough = min(FEWEST_ROWS, len(tested.test))
    obstacle = f"The one in use was fitted on nearly all of the {len(tested.test):,} test rows."
    try:
        answers = tested.problem.judging.on_test_rows_of(tested, holder)
        if len(answers) >= enough:
            return answers
    except TooSoon as error:
        obstacle = f"The one in use cannot be scored on the test rows. {error}"
    except TooFewNewRows:
        pass
    except InputError as error:
        obstacle = f"The one in use cannot answer the test rows: {error}"
    if holder.run and challenger.run:
        answers = answers_for_same_rows(holder.run, challenger.run)
        if len(answers) >= enough:
            return answers
    raise InputError(f"{obstacle} Its own run was tested on other rows.")
