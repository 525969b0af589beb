"""MLproject, conda.yaml and the docs repeat what is declared elsewhere, and must keep in step."""

import re
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

import trialbook
from tests.conftest import ROOT
from trialbook.cli.main import parsers
from trialbook.families.registry import default_params
from trialbook.settings import Settings

ENTRY_POINTS = yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]
SHARED = {"data": "iris", "test_size": Settings.test_size, "seed": Settings.seed}


def defaults_of(family):
    if family == "catboost":
        pytest.importorskip("catboost", reason="it is tested in a pass of its own")
    return default_params(family)


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_an_entry_point_has_the_librarys_defaults(name):
    declared, command = ENTRY_POINTS[name]["parameters"], ENTRY_POINTS[name]["command"]
    expected = SHARED | {"trials": "auto"}
    if name.startswith("train_"):
        expected = SHARED | defaults_of(name.removeprefix("train_"))
    expected = {
        "search": expected | {"family": None},
        "evaluate": {"model": None, "data": None},
        "retrain": {"model": None, "data": None},
        "forecast": {"data": None, "horizon": None},
    }.get(name, expected)
    assert {key: each.get("default") for key, each in declared.items()} == expected
    assert set(re.findall(r"{(\w+)}", command)) == declared.keys()


@pytest.mark.parametrize(
    "script", sorted((ROOT / "train").glob("*.py")), ids=lambda path: path.stem
)
def test_a_training_script_declares_its_familys_parameters(script):
    declared = re.findall(r'script\.parameter\("(\w+)"', script.read_text())
    assert declared == list(defaults_of(script.stem.removeprefix("train_")))
    assert script.stem in ENTRY_POINTS


def test_conda_pins_every_dependency_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    conda = yaml.safe_load((ROOT / "conda.yaml").read_text())
    needs = [Requirement(line) for line in project["dependencies"]]
    pins = [Requirement(line) for line in conda["dependencies"][-1]["pip"]]

    assert conda["channels"] == ["conda-forge"]
    assert f"python={project['requires-python'].removeprefix('>=')}" in conda["dependencies"]
    assert [(pin.name, pin.marker) for pin in pins] == [(need.name, need.marker) for need in needs]
    for pin, need in zip(pins, needs, strict=True):
        (exact,) = pin.specifier
        assert exact.operator == "=="
        assert exact.version in need.specifier


def test_the_manual_names_every_flag_entry_point_and_export():
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    flags = {flag for command in parsers()[1].values() for flag in command.flags}
    names = {*flags, *ENTRY_POINTS, *trialbook.__all__}
    assert not {name for name in names if not re.search(rf"`{name}[` (]", manual)}


def test_editors_are_shown_todays_options(tmp_path):
    subprocess.run([ROOT / ".ci" / "stub", tmp_path / "stub.pyi"], check=True)
    stored = (ROOT / "trialbook" / "__init__.pyi").read_text()
    assert (tmp_path / "stub.pyi").read_text() == stored, "run `make stub`"


def test_the_manuals_python_example_runs(store):
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    (example,), made = re.findall(r"```python\n(.*?)```", manual, re.DOTALL), {}
    exec(example, made)
    assert made["rows"]["prediction"].nunique() == 3
