from trialbook.problems.table.pages import TablePages
from trialbook.reporting.wording.wording import Wording
from trialbook.rounding import shown


class RatesWording(Wording):
    baseline_words = "the mean rate"

    @staticmethod
    def target_rows(table):
        return [["claims", f"{table.labels['claims'].sum():,.0f}"]]

    def prediction(self):
        return ["The claims of a policy in a year."]

    def mistakes(self):
        return []

    def outcome(self, output):
        return "the rate"

    def output_text(self, value):
        return shown(value)

    def guess(self):
        return shown(self.evaluated.baseline.predicted[0])

    def coverage(self):
        return []


class RatesPages(TablePages):
    def wording(self, task):
        return RatesWording

    def pictures(self, report):
        yield "years.csv", lambda: report.evaluated.table.frame[["years"]]

    def sections(self, shared):
        return [shared.scores(), shared.choice(), shared.use()]

    def weak_segments(self, evaluated):
        return []


PAGES = RatesPages()
