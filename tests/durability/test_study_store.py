import resource

import optuna
import pytest
from optuna.trial import TrialState

from tests.durability.study_stores import process, run_one, states
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.storage import open_storage


def test_only_a_dead_process_loses_its_trial(tmp_path):
    with process(tmp_path) as survivor:
        with process(tmp_path) as other:
            finished, running = run_one(other), other.claim("f", 2)
            x = running.suggest_float("x", 0, 1)
            assert survivor.recover() == {}
            assert states(survivor) == ["COMPLETE", "RUNNING"]
            assert survivor.claim("f", 2) is None
        assert [record.sampled for record in survivor.recover()["f"]] == [finished.params]
        again = run_one(survivor, 2)
        assert (again.number, again.params) == (1, {"x": x})
        assert survivor.recover() == {}
        assert states(survivor) == ["COMPLETE", "COMPLETE"]


def test_records_are_in_order_however_trials_finish(tmp_path):
    with process(tmp_path) as study_store:
        slow = study_store.claim("f", None)
        run_one(study_store)
        assert [record.number for record in study_store.records("f")] == [1]
        study_store.finish(
            slow, TrialRecord("pruned", score=2.0, fold_scores={"m": [float("nan")]})
        )
        assert [record.number for record in study_store.records("f")] == [0, 1]
        assert str(study_store.records("f")[0].fold_scores) == "{'m': [nan]}"


def test_a_journal_cut_off_anywhere_resumes(tmp_path):
    with process(tmp_path) as study_store:
        run_one(study_store), run_one(study_store)
    journal = tmp_path / "s.journal"
    whole = journal.read_bytes()
    ends = [at + 1 for at, byte in enumerate(whole) if byte == ord("\n")]
    for length in {0, 3, *ends, *(end - 1 for end in ends), *(end - 20 for end in ends)}:
        journal.write_bytes(whole[:length])
        with process(tmp_path) as study_store:
            study_store.recover()
            while study_store.has_room("f", 3):
                run_one(study_store, 3)
        with process(tmp_path) as study_store:
            assert states(study_store) == ["COMPLETE"] * 3
        assert journal.read_bytes().startswith(whole[: whole.rfind(b"\n", 0, length) + 1])


def test_a_full_disk_is_a_clear_error_and_the_study_resumes(tmp_path):
    def fill():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        with process(tmp_path) as study_store:
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
            try:
                for _ in range(20):
                    run_one(study_store)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.raises(ValueError, match=r"s\.journal cannot be written: File too large\. Mend"):
        fill()
    with process(tmp_path) as study_store:
        assert study_store.recover()["f"]
        while study_store.has_room("f", 20):
            run_one(study_store, 20)
        assert states(study_store) == ["COMPLETE"] * 20


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b", "is not an Optuna journal"),
        (b"SQLite format 3\x00\xff", "is not an Optuna journal"),
        (b'{"op_code"\n{}\n', "is damaged"),
    ],
)
def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, content, message):
    (file := tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=message), process(tmp_path, str(file)):
        pass
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://team:hunter2@127.0.0.1/x", "is not supported"),
        ("postgresql://team:a@hunter2@127.0.0.1:{port}/x", "that PostgreSQL is running"),
        ("postgresql:/team:hunter2@127.0.0.1/x", "with two slashes"),
        ("postgresql://team:hunter2@127.0.0.1:port/x", "is not a URL like"),
        ("postgresql://team:hunter2@127.0.0.1:{port}/x", "that PostgreSQL is running"),
        ("postgres://team@127.0.0.1:{port}/x?password=hunter2", "that PostgreSQL is running"),
    ],
)
def test_a_bad_storage_url_is_refused_without_its_password(tmp_path, closed_port, url, message):
    with (
        pytest.raises(ValueError, match=message) as refusal,
        process(tmp_path, url.format(port=closed_port)),
    ):
        pass
    assert "hunter2" not in str(refusal.value)


def test_someone_elses_study_is_left_alone(tmp_path):
    with open_storage("s", None, tmp_path) as (storage, _):
        optuna.create_study(storage=storage, study_name="s").ask()
    with pytest.raises(ValueError, match="was not made by trialbook"), process(tmp_path):
        pass


def test_a_trial_ended_by_optunas_tools_counts_as_failed(tmp_path):
    with process(tmp_path) as study_store:
        study_store.studies["f"].tell(study_store.claim("f", None).number, state=TrialState.FAIL)
        assert [(r.state, r.reason) for r in study_store.records("f")] == [
            ("failed", "It was ended outside trialbook.")
        ]
