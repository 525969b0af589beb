"""Print conda.yaml: pyproject.toml's dependencies, pinned to the versions installed here."""

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]
print("# Made by `make pins` from the dependencies in pyproject.toml.")
print("name: trialbook\nchannels:\n  - conda-forge")
print("dependencies:\n  - python=3.14\n  - pip\n  - pip:")
for need in map(Requirement, project["dependencies"]):
    print(f"      - {need.name}=={metadata.version(need.name)}")
