"""What the user asked stays apart from what was worked out."""

import numpy as np
import pandas as pd

from tests.support.fitting import mixed_table
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.precedent import Precedent
from trialbook.settings import Settings


def test_the_settings_hold_nothing_that_was_worked_out():
    dataset = prepare_dataset(mixed_table(classes=2), Settings())
    assert (dataset.table.target, dataset.task.positive is None) == ("label", False)
    assert dataset.settings == Settings()


def test_a_precedent_fills_in_only_what_the_user_left_open():
    table = pd.DataFrame(
        {"stars": np.arange(90) % 3, "a": np.arange(90.0) % 7, "b": np.arange(90) % 2}
    )
    precedent = Precedent("retrain", target="stars", task="regression")
    dataset = prepare_dataset(table, Settings(), precedent)
    assert (dataset.table.target, dataset.task.name) == ("stars", "regression")
    assert dataset.settings == Settings()
    assert prepare_dataset(table, Settings(target="a"), precedent).table.target == "a"


def test_stored_test_rows_overrule_the_draw_if_their_numbers_still_stand_for_them():
    table = mixed_table()

    def split_of(first_number):
        stored = table["label"][:50].set_axis(np.arange(50) + first_number)
        return prepare_dataset(table, Settings(), Precedent(test_rows=stored)).split

    assert sorted(split_of(1).test) == list(range(50))
    assert sorted(split_of(1).train) == list(range(50, 300))
    assert len(split_of(2).test) == 90
