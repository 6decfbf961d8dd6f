import pathlib

import nbclient
import nbformat

ROOT = pathlib.Path(__file__).parents[1]


def test_the_notebook_runs_and_draws():
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    resources = {"metadata": {"path": str(ROOT)}}
    nbclient.NotebookClient(notebook, resources=resources, skip_cells_with_tag="install").execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
    assert any("moving_centres: " in output.get("text", "") for output in outputs)
