from dataclasses import replace

from tests.contract.rates.sources import YEARS, joined
from tests.contract.rates.task import Rates, records
from trialbook.data.table import LeftOut
from trialbook.problems.interface import PROBLEMS
from trialbook.problems.table.training import TableTraining


class RatesTraining(TableTraining):
    def dataset(self, source, settings, precedent):
        of_claims = replace(settings, task="regression", metric=None, drop=(YEARS,))
        plain = super().dataset(joined(source), of_claims, precedent)
        labels = records(plain.table.labels, plain.table.frame[YEARS])
        columns = [
            column.without(LeftOut.RESERVED) if column.name == YEARS else column
            for column in plain.table.columns
        ]
        table = replace(plain.table, labels=labels, columns=tuple(columns))
        problem = PROBLEMS["rates"]
        return replace(plain, table=table, task=Rates(), settings=settings, problem=problem)

    def test_table(self, evaluated):
        return super().test_table(evaluated).assign(**{YEARS: evaluated.test.labels[YEARS]})

    def folds_table(self, evaluated, held):
        return super().folds_table(evaluated, held).assign(**{YEARS: held.pooled().labels[YEARS]})


TRAINING = RatesTraining()
