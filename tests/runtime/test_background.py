import subprocess
import sys

ORPHANING = """
import os, signal
from trialbook.runtime.background import Subprocess

helper = Subprocess({})
helper.call("tests.runtime.test_background:leave_a_duty", "tidied")
os.kill(os.getpid(), signal.SIGKILL)
"""


def leave_a_duty(file):
    """The duty takes itself off the list, as ending a run does."""
    from trialbook.runtime.background import WHEN_ORPHANED

    def tidy():
        del WHEN_ORPHANED["duty"]
        with open(file, "w"):
            pass

    WHEN_ORPHANED["duty"] = tidy


def test_a_helper_whose_parent_is_killed_tidies_up_in_silence(tmp_path, pytestconfig):
    program = f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n{ORPHANING}"
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert ended.stderr == b""
    assert (tmp_path / "tidied").exists()
