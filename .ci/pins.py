"""Print conda.yaml: pyproject.toml's dependencies, pinned to the versions installed here."""

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]
print("# Made by `make pins` from the dependencies in pyproject.toml.")
print("name: trialbook\nchannels:\n  - conda-forge")
print("dependencies:\n  - python=3.11\n  - pip\n  - pip:")
# XGBoost's two wheels share their versions, and only one of them is ever installed.
xgboost = next(each.version for each in metadata.distributions() if each.name.startswith("xgboost"))
for need in map(Requirement, project["dependencies"]):
    version = xgboost if need.name.startswith("xgboost") else metadata.version(need.name)
    print(f"      - {need.name}=={version}" + (f"; {need.marker}" if need.marker else ""))
