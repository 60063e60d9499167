"""Rendering executed chapters with Sphinx."""

import copy
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from swarmlens.book.runs.chapters import code_cells, diagrams, home, tagged
from swarmlens.files import write_bytes
from swarmlens.results import METRICS

_MARK = ".swarmlens-book"


def check_target(target: Path) -> None:
    """A build replaces its folder whole, so that must hold nothing but an earlier build."""
    if target.exists() and any(target.iterdir()) and not (target / _MARK).exists():
        raise ValueError(f"{target} holds files that are not a swarmlens book; use another --out")


def render(pages: dict[str, NotebookNode], target: Path) -> None:
    """Write the book to `target`. The previous book stays until the new one is complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".staging-", dir=target.parent) as scratch:
        source, site = Path(scratch, "book"), Path(scratch, "html")
        shutil.copytree(home() / "book", source, copy_function=shutil.copyfile)
        for path, diagram in diagrams().items():
            write_bytes(source / path, diagram)
        for name, page in pages.items():
            write_bytes(
                source / f"notebooks/{name}.ipynb", nbformat.writes(_for_page(page)).encode()
            )
        write_bytes(source / "cover.html", "".join(map(_cover, pages.values())).encode())
        options = ["--quiet", "--jobs", "auto", "--doctree-dir", f"{scratch}/doctrees"]
        if subprocess.call([sys.executable, "-m", "sphinx", *options, source, site]):
            raise ValueError("Sphinx could not render the book; its message is above")
        (site / _MARK).touch()
        if target.exists():
            target.rename(Path(scratch, "previous"))
        site.rename(target)


def _cover(notebook: NotebookNode) -> str:
    """The front page shows this run's HTML from any cell tagged `cover`."""
    cells = (cell for cell in code_cells(notebook) if tagged(cell, "cover"))
    return "".join(out.get("data", {}).get("text/html", "") for c in cells for out in c.outputs)


def _for_page(notebook: NotebookNode) -> NotebookNode:
    """Fold the parameters and what gives an answer away, and drop the outputs meant for sweeps."""
    page = copy.deepcopy(notebook)
    for cell in code_cells(page):
        cell.outputs = [output for output in cell.outputs if METRICS not in output.get("data", {})]
        if tagged(cell, "solution"):
            _fold(cell, "the solution")
        elif tagged(cell, "exercise") and re.search("^assert ", cell.source, re.M):
            _fold(cell, "a check of your answer")
        elif tagged(cell, "parameters"):
            _fold(cell, "the parameters")
    return page


def _fold(cell: NotebookNode, what: str) -> None:
    cell.metadata["tags"].append("hide-cell")
    cell.metadata["mystnb"] = {
        "code_prompt_show": f"Show {what}",
        "code_prompt_hide": f"Hide {what}",
    }
