from contextlib import closing

import trialbook
from tests.reporting.fitting import fitted, report_of
from trialbook.reporting.drawing_process import DrawingProcess


def test_it_draws_what_it_has_begun_and_gives_back_the_rest(tmp_path):
    report = report_of(fitted(trialbook.load_table(), "svm"), within_comparison=True)
    with closing(DrawingProcess()) as drawing_process:
        withdrawn = drawing_process.offer(report, tmp_path / "withdrawn")
        assert withdrawn() is None
        drawn = drawing_process.offer(report, tmp_path / "drawn")
        drawing_process._executor.submit(print).result()
        assert drawn() == []
    assert [path.name for path in tmp_path.iterdir()] == ["drawn"]
    assert (tmp_path / "drawn" / "decision_boundary.png").exists()


def test_its_death_leaves_the_pictures_to_the_caller(tmp_path):
    with closing(DrawingProcess()) as drawing_process:
        drawing_process._subprocess.close()
        collect = drawing_process.offer(None, tmp_path)
        drawing_process._executor.submit(print).result()
        assert collect() is None
