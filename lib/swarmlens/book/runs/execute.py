"""Executing one notebook with papermill."""

import logging
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from papermill.execute import remove_error_markers
from traitlets.config import Config

from swarmlens.book.runs import ONE_THREAD, TIMEOUT, inputs, recorder
from swarmlens.book.runs.chapters import authored, code_cells
from swarmlens.results import METRICS

logging.getLogger("papermill").addHandler(logging.NullHandler())  # a run reports its own failure


class Run(NamedTuple):
    notebook: NotebookNode  # with its outputs
    error: str  # what went wrong, if anything
    inputs: inputs.Inputs


def execute(
    notebook: NotebookNode,
    parameters: dict[str, Any],
    folder: Path,
    *,
    timeout: float = TIMEOUT,
    cancelled: Callable[[], bool] = lambda: False,
    environment: dict[str, str] | None = None,
    after_cell: Callable[[], object] = lambda: None,
) -> Run:
    """Run a notebook in `folder`, for at most `timeout` seconds a cell, or until `cancelled()`."""
    folder, watch = folder.resolve(), _Watch(timeout, cancelled)
    with tempfile.TemporaryDirectory() as scratch:
        result, log = Path(scratch, "result.ipynb"), Path(scratch, "inputs")
        log.touch()
        for value in parameters.values():
            if isinstance(value, str) and "*" not in value:
                inputs.append(log, "given", inputs.locate(value, folder))
        variables = ONE_THREAD | {recorder.LOG: str(log)} | (environment or {})
        # Private sockets leave no port for another kernel to race for.
        sockets = {"transport": "ipc", "ip": f"{scratch}/k"} if os.name == "posix" else {}
        try:
            with suppress(papermill.PapermillExecutionError):  # which `sys.exit()` does not raise
                papermill.execute_notebook(
                    nbformat.from_dict(notebook),
                    result,
                    parameters,
                    progress_bar=False,
                    request_save_on_cell_execute=False,
                    start_timeout=300,
                    on_cell_execute=watch.begin,
                    on_cell_executed=lambda **_: after_cell(),
                    kernel_manager_class=_kernel(variables, watch),
                    config=Config({"KernelManager": sockets}),
                    resources={"metadata": {"path": str(folder)}},
                )
            notebook = remove_error_markers(nbformat.read(result, as_version=4))
            error = _raised(notebook)
        except RuntimeError:
            error = watch.verdict() or "the kernel died, perhaps for want of memory"
        return Run(notebook, error and f"{watch.place}: {error}", inputs.collect(log, folder))


class _Watch:
    """Which cell is running, and whether it may go on."""

    def __init__(self, timeout: float, cancelled: Callable[[], bool]) -> None:
        if not timeout > 0:
            raise ValueError(f"timeout must be above 0 seconds, not {timeout}")
        self.timeout, self.cancelled = timeout, cancelled
        self.number, self.place, self.deadline = 0, "start-up", math.inf

    def begin(self, cell: NotebookNode, cell_index: int) -> None:
        self.number += len(authored([cell]))
        self.place = f"code cell {self.number} (`{cell.source.strip().splitlines()[0]}`)"
        self.deadline = time.monotonic() + self.timeout

    def verdict(self) -> str:
        if time.monotonic() > self.deadline:
            return f"it took more than {self.timeout:g} s; if it needs longer, raise --timeout"
        return "cancelled" if self.cancelled() else ""


def _kernel(variables: dict[str, str], watch: _Watch) -> type[AsyncKernelManager]:
    """This very interpreter with the recorder loaded, whatever kernels are registered."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    command += [f"--ext={recorder.__name__}", "--log-level=CRITICAL"]
    command += ["--InteractiveShellApp.reraise_ipython_extension_failures=True"]

    class Kernel(AsyncKernelManager):
        kernel_spec = KernelSpec(argv=command, env=variables, language="python")

        async def _async_is_alive(self) -> bool:  # asked once a second while a cell runs
            if self.provisioner and watch.verdict():
                await self.provisioner.kill()
            return await super()._async_is_alive()

    return Kernel


def _raised(ran: NotebookNode) -> str:
    """The error that stopped a run. A cell tagged `raises-exception` stops none."""
    for cell in code_cells(ran):
        if cell.metadata["papermill"]["exception"]:
            errors = (f"{out.ename}: {out.evalue}" for out in cell.outputs if "ename" in out)
            return " ".join(next(errors, "it failed").split())
    return ""


def metrics(notebook: NotebookNode) -> dict[str, float | None]:
    """What the chapter passed to `page.record`."""
    outputs = (output for cell in code_cells(notebook) for output in cell.outputs)
    return {k: v for output in outputs for k, v in output.get("data", {}).get(METRICS, {}).items()}
