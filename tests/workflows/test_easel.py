from contextlib import closing

import trialbook
from tests.plots.fitting import findings_of, fitted
from trialbook.workflows.easel import Easel


def test_it_draws_what_it_has_begun_and_gives_back_the_rest(tmp_path):
    findings = findings_of(fitted(trialbook.load_table(), "svm"), within_comparison=True)
    with closing(Easel()) as easel:
        withdrawn = easel.offer(findings, tmp_path / "withdrawn", None)
        assert withdrawn() is None
        drawn = easel.offer(findings, tmp_path / "drawn", None)
        easel._lane.submit(print).result()
        assert drawn() == []
    assert [path.name for path in tmp_path.iterdir()] == ["drawn"]
    assert (tmp_path / "drawn" / "decision_boundary.png").exists()


def test_its_death_leaves_the_pictures_to_the_caller(tmp_path):
    with closing(Easel()) as easel:
        easel._sidecar.close()
        collect = easel.offer(None, tmp_path, None)
        easel._lane.submit(print).result()
        assert collect() is None
