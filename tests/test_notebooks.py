"""The notebooks run from top to bottom. They assert their own claims as they go."""

import ast
import os
import sys
from pathlib import Path

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbclient import NotebookClient

import trialbook
from tests.conftest import ROOT

NOTEBOOKS = {path.stem: path for path in (ROOT / "notebooks").glob("*.ipynb")}
# What each must show as HTML, besides a picture.
SHOWN = {
    "1_quick_start": "cross-validated log loss",
    "2_logistic_regression": "naive Bayes",
    "3_boosting": "it gets 95% right",
    "4_reading_a_study": ">tied</td>",
    "5_a_model_in_use": "really worse",
    "6_forecasting": "better than repeating the last week",
    "7_a_call_list": "going by recency",
    "8_time_to_an_event": "one curve for all rows",
    "9_whom_to_treat": "Targeting by the model beats",
}


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.fixture(scope="module")
def kernel(module_store):
    """One for all the notebooks, since importing the libraries takes as long as a notebook."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        client = NotebookClient(nbformat.v4.new_notebook(), timeout=600, startup_timeout=240)
        with client.setup_kernel():
            yield client


@pytest.mark.parametrize("name", sorted(NOTEBOOKS))
def test_it_runs_and_displays_richly(name, kernel):
    notebook = nbformat.read(NOTEBOOKS[name], as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    kernel.nb = notebook
    for position, cell in enumerate(notebook.cells):
        kernel.execute_cell(cell, position)
    shown = [output.get("data", {}) for cell in code_cells(notebook) for output in cell.outputs]
    assert any(SHOWN[name] in each.get("text/html", "") for each in shown)
    assert any("image/png" in each for each in shown)


@pytest.mark.parametrize("name", sorted(NOTEBOOKS))
def test_it_is_kept_without_outputs_and_uses_only_public_names(name):
    cells = code_cells(nbformat.read(NOTEBOOKS[name], as_version=4))
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    used = set()
    for cell in cells:
        for node in ast.walk(ast.parse(TransformerManager().transform_cell(cell.source))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("trialbook"):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "trialbook":
                used.add(ast.unparse(node))
    assert set() < used <= {f"trialbook.{public}" for public in trialbook.__all__}
