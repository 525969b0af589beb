from tests.contract.rates.sources import joined
from trialbook.problems.table.answers import TableAnswers


class RatesAnswers(TableAnswers):
    def of_table(self, source, settings, warnings, in_pieces):
        return super().of_table(joined(source), settings, warnings, in_pieces)


ANSWERS = RatesAnswers
