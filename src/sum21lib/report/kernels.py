"""Run notebooks through papermill, on kernels that this process starts and ends."""

import asyncio
import atexit
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Empty
from threading import Lock
from typing import Any

import papermill
import psutil
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode, from_dict
from papermill.engines import papermill_engines

from sum21lib.errors import InputError, Sum21Error
from sum21lib.report import kernel_side
from sum21lib.report.ipynb import Tag, is_clean_exit, tags_of
from sum21lib.report.notebooks import Notebook
from sum21lib.report.parameter_cell import defaults, derived
from sum21lib.report.parameters import is_plain
from sum21lib.support.usercode import by_value

OPTIONS = [
    "--HistoryManager.enabled=False",
    "--InlineBackend.print_figure_kwargs={'bbox_inches': 'tight', 'dpi': 200}",
]
LONGEST_SOCKET_FOLDER = 80
"""A Unix socket's whole path must fit in about 100 bytes."""

# Whatever papermill logs it also raises, and that is reported once, with the cell's name.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Until both channels answer. The inherited one then sleeps 0.2 s for every notebook."""
        while self.parent.is_alive():  # type: ignore[union-attr]
            self.kernel_info()
            with suppress(Empty):
                await self.get_shell_msg(timeout=0.5)
                await self.get_iopub_msg(timeout=0.05)
                return
        raise RuntimeError("it did not start")


class _Kernel(KernelManager):
    """Always this Python, whatever `python3` kernel the user has registered."""

    def __init__(self, folder: Path, shared: bool) -> None:
        name = str(folder / uuid.uuid4().hex[:8])
        # Kernels that start together can clash on TCP ports.
        ipc = os.name != "nt" and len(os.fsencode(folder)) < LONGEST_SOCKET_FOLDER
        address = {"transport": "ipc", "ip": name} if ipc else {}
        super().__init__(connection_file=f"{name}.json", **address)
        self.client_factory = _Client
        self.clients: list[Any] = []
        self.shared, self.notes, self.errors = shared, Path(f"{name}.read"), Path(f"{name}.log")
        settings = {
            "IPYTHONDIR": str(folder / "ipython"),
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "OPENBLAS_NUM_THREADS": "1",
            "PYDEVD_DISABLE_FILE_VALIDATION": "1",  # Or the debugger fills the error log.
        }
        with self.errors.open("wb") as errors:
            self.start_kernel(
                env=os.environ | settings, cwd=str(folder), stdout=subprocess.DEVNULL, stderr=errors
            )

    @property
    def kernel_spec(self) -> KernelSpec:
        program = [sys.executable, "-m", kernel_side.__name__, str(self.notes)]
        # No file of the user's may stand in for a library in our own notebooks.
        path = f"--IPKernelApp.ignore_cwd={self.shared}"
        return KernelSpec(argv=[*program, "-f", "{connection_file}", path, *OPTIONS])

    def client(self, **options: Any) -> Any:
        self.clients.append(super().client(**options))
        return self.clients[-1]

    def close_clients(self) -> None:
        """papermill leaves its client open on a kernel that it does not own."""
        while self.clients:
            self.clients.pop().stop_channels()

    def kill(self) -> None:
        """Unlike `shutdown_kernel`, this is safe while another thread is talking to the kernel."""
        process = getattr(self.provisioner, "process", None)
        if process is None or process.poll() is not None:
            return
        workers = []
        with suppress(psutil.Error):
            workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        for worker in workers:
            with suppress(psutil.Error):
                worker.terminate()

    def error_log(self) -> str:
        with suppress(OSError):
            lines = self.errors.read_text("utf-8", "replace").strip().splitlines()
            return "".join(f"\n  {line}" for line in lines[-8:])
        return ""


class Kernels:
    """Starting a kernel and its imports costs more than most notebooks, so ours share them."""

    def __init__(self) -> None:
        if sys.platform == "win32":
            _use_selector_loops()
        self.scratch = Path(tempfile.mkdtemp(prefix="sum21-"))
        self._started: list[_Kernel] = []
        self._idle: list[_Kernel] = []
        self._lock = Lock()
        self._closed = False

    def execute(
        self,
        notebook: Notebook,
        parameters: Mapping[str, Any],
        environment: Mapping[str, str],
        *,
        on_cell: Callable[[], None] = lambda: None,
    ) -> Notebook:
        """Run a notebook in its folder."""
        objects = {name: value for name, value in parameters.items() if not is_plain(value)}
        node = _parameterized(notebook, parameters, objects)
        kernel, failures, name = self._kernel(notebook.ours), [], notebook.name
        reached = [name]
        places = {cell["id"]: place for place, cell in notebook.code_cells()}
        sent = by_value(objects) if objects else b""
        arguments = (str(notebook.folder), dict(environment), sent, notebook.ours)
        preparation = f"__import__('{kernel_side.__name__}', fromlist='_').prepare{arguments!r}"

        def after_cell(cell: NotebookNode, execute_reply: Any, **_: Any) -> None:
            reply = execute_reply["content"]
            allowed = "raises-exception" in tags_of(cell) or is_clean_exit(reply)
            if reply["status"] != "ok" and not allowed:
                failures.append(_cell_error(reached[-1], reply))
            on_cell()

        reusable = False
        try:
            node = papermill_engines.execute_notebook_with_engine(
                None,
                node,
                kernel_name="python3",
                progress_bar=False,
                km=kernel,
                on_notebook_start=lambda **_: kernel.clients[-1].execute(preparation, silent=True),
                on_cell_execute=lambda cell, **_: reached.append(places.get(cell.id, name)),
                on_cell_executed=after_cell,
            )
            reusable = notebook.ours and not failures
        except (RuntimeError, TimeoutError):
            what = "stopped" if reached[1:] else "did not start"
            raise Sum21Error(f"{reached[-1]}: the kernel {what}{kernel.error_log()}") from None
        finally:
            kernel.close_clients()
            if not reusable:
                kernel.kill()
                kernel.cleanup_resources()
        if failures:
            raise failures[0]
        modules = frozenset(map(json.loads, kernel.notes.read_text("ascii").splitlines()))
        if reusable:
            self._idle.append(kernel)
        return notebook._replace(ipynb=_without_timings(node), modules=modules)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for kernel in self._started:
                kernel.kill()
            # A socket that is left to the garbage collector can hang it. A busy kernel's sockets
            # are closed by the thread that uses them.
            while self._idle:
                self._idle.pop().cleanup_resources()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def __reduce__(self) -> tuple[Callable[[], "Kernels"], tuple[()]]:
        """Sent to a Dask worker, this stands for that worker's own kernels."""
        return _of_this_process, ()

    def _kernel(self, shared: bool) -> _Kernel:
        with self._lock:
            if self._closed:
                raise Sum21Error("the build was stopped")
            if self._idle and shared:
                return self._idle.pop()
            self._started.append(_Kernel(self.scratch, shared))
            return self._started[-1]


def _use_selector_loops() -> None:
    """papermill sets this too, but only once a kernel has started."""
    with warnings.catch_warnings():  # Policies are deprecated in Python 3.14, and go in 3.16.
        warnings.simplefilter("ignore", DeprecationWarning)
        if policy := getattr(asyncio, "WindowsSelectorEventLoopPolicy", None):
            asyncio.set_event_loop_policy(policy())


@cache
def _of_this_process() -> Kernels:
    kernels = Kernels()
    atexit.register(kernels.close)
    return kernels


def _parameterized(
    notebook: Notebook, parameters: Mapping[str, Any], objects: Collection[str]
) -> NotebookNode:
    language = notebook.ipynb["metadata"].get("kernelspec", {}).get("language", "python")
    if not str(language).lower().startswith("python"):
        raise InputError(f"{notebook.name} is in {language}; run it, save it, and add --no-run")
    # papermill replaces the values of an earlier run whole.
    values = defaults(notebook.ipynb, notebook.name, Tag.INJECTED) | dict(parameters)
    values |= dict.fromkeys(objects)
    node = papermill.execute_notebook(
        from_dict(notebook.ipynb),
        None,
        values if parameters else None,
        kernel_name="python3",
        language="python",
        prepare_only=True,
    )
    node.metadata.pop("widgets", None)
    node.metadata["papermill"] = {"parameters": values}
    for cell in node.cells:
        if Tag.INJECTED in tags_of(cell) and parameters:
            lines = [f"{name} = {kernel_side.OBJECTS}[{name!r}]" for name in objects]
            cell.source += "".join(f"{x}\n" for x in [*lines, *derived(notebook.ipynb, values)])
        if Tag.NOT_BUILT in tags_of(cell):
            cell.metadata.tags = sorted({*tags_of(cell), "skip-execution"})
    return node


def _cell_error(place: str, reply: dict[str, Any]) -> Sum21Error:
    name, message = reply.get("ename"), reply.get("evalue")
    if name == Sum21Error.__name__:
        return Sum21Error(f"{place}: {message}")
    if reply.get("traceback") == [f"{name}: {message}"]:  # Any kind of InputError shows only this.
        return InputError(f"{place}: {message}")
    return Sum21Error(f"{place}: {name}: {message}")


def _without_timings(node: NotebookNode) -> NotebookNode:
    node.metadata["papermill"] = {"parameters": node.metadata.papermill["parameters"]}
    for cell in node.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if Tag.INJECTED in tags_of(cell):
            cell.id = Tag.INJECTED
    return node
