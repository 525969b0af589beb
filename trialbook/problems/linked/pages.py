"""The page of a table's model, whose printed commands also name the related tables."""

from trialbook.fitting.dataset import Dataset
from trialbook.problems.table.pages import TablePages
from trialbook.problems.table.with_related import related_in_command


class LinkedPages(TablePages):
    def example_files(self, dataset: Dataset, of_table: str = "new_rows.csv") -> str:
        return f"{of_table}{related_in_command(dataset.settings)}"


PAGES = LinkedPages()
