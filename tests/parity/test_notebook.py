"""The example notebook, in a real kernel."""

import ast
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from running import run

ROOT = Path(__file__).parents[2]


def test_the_tour(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "lib/python"))
    notebook = nbformat.read(ROOT / "data/examples/tour.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell("iclab.messages.is_watched()"))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / "executed.ipynb")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    *_, figure, ablated, shows_progress = (output.data for output in outputs if "data" in output)

    assert "scaled_step" in figure["image/svg+xml"]
    assert shows_progress["text/plain"] == "True"
    # One layer can at best take the scaled step, whose risk is (d + 1) / (n + d + 1).
    one, _, three = run("cat depth.summary.ndjson", tmp_path)
    assert one["value"] == pytest.approx(5 / 17, abs=3 * one["se"])
    assert three["value"] < one["value"] / 2
    ablate = "eval-risk runs/depth/3_1/model test.prompts --ablate blocks.{}.hook_attn_out"
    by_the_tool = [run(ablate.format(layer), tmp_path)[-1]["value"] for layer in range(3)]
    assert ast.literal_eval(ablated["text/plain"]) == pytest.approx(by_the_tool, rel=1e-4)
