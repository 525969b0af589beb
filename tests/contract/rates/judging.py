from tests.contract.rates.sources import joined
from trialbook.problems.table.judging import TableJudging


class RatesJudging(TableJudging):
    def on_later_rows(self, known, source, settings):
        return super().on_later_rows(known, joined(source), settings)

    def pair(self, models, source, settings):
        return super().pair(models, joined(source), settings)


JUDGING = RatesJudging()
