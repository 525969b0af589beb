import ast
import re

from tests.conftest import ROOT

ENTRY = re.compile(r"^\| `(\w+)` \| \S.+ \| \S.+ \|$", re.MULTILINE)


def codes_in(path):
    """The first argument of each `Notice(…)` and `grid.warn(…)`: a string, or a constant's name."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    constants = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    for node in nodes:
        called = ast.unparse(node.func) if isinstance(node, ast.Call) and node.args else ""
        if called.endswith(("Notice", "grid.warn", "self.warn")):
            code = constants.get(ast.unparse(node.args[0]), node.args[0])
            if isinstance(code, ast.Constant):
                yield code.value


def test_every_warning_has_a_cause_and_a_remedy_in_the_docs_and_no_other_does():
    emitted = {code for path in (ROOT / "trialbook").rglob("*.py") for code in codes_in(path)}
    documented = ENTRY.findall((ROOT / "docs" / "warnings.md").read_text("utf-8"))
    assert sorted(documented) == sorted(emitted)
