import subprocess
import sys

import pytest

from trialbook.inspection.answering import top_count


@pytest.mark.parametrize(
    ("top", "kept"), [(5, 5), ("5", 5), (5.0, 5), (500, 100), ("7%", 7), (0.07, 7), ("0.071", 8)]
)
def test_top_is_a_count_or_a_share(top, kept):
    assert top_count(top, 100) == kept


@pytest.mark.parametrize("top", [0, -1, 1.5, "101%", "many"])
def test_any_other_top_is_refused(top):
    with pytest.raises(ValueError, match="not understood"):
        top_count(top, 100)


def test_answering_needs_no_tracking_tuning_or_drawing():
    program = (
        "import sys, trialbook.inspection.answering, trialbook.models.saved; print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"mlflow", "optuna", "matplotlib"}.intersection(imported)
