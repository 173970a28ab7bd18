"""Run notebooks through papermill, on kernels that this process starts and ends."""

import atexit
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Empty
from threading import Lock
from typing import Any

import papermill
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode

from sum21lib.errors import InputError, Sum21Error

LAUNCH = [
    *(sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"),
    "--HistoryManager.enabled=False",
    "--InlineBackend.figure_formats=png",
    "--InlineBackend.figure_formats=svg",
    "--InlineBackend.print_figure_kwargs={'bbox_inches': 'tight', 'dpi': 200}",
]
LONGEST_SOCKET_FOLDER = 80
"""A Unix socket's whole path must fit in about 100 bytes."""

# Whatever papermill logs it also raises, and that is reported once, with the cell's name.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class _Kernel(KernelManager):
    """Always this Python, whatever `python3` kernel the user has registered."""

    def __init__(self, folder: Path) -> None:
        name = str(folder / uuid.uuid4().hex[:8])
        # Kernels that start together can clash on TCP ports.
        ipc = os.name != "nt" and len(os.fsencode(folder)) < LONGEST_SOCKET_FOLDER
        address = {"transport": "ipc", "ip": name} if ipc else {}
        super().__init__(connection_file=f"{name}.json", **address)
        self.client_factory = AsyncKernelClient
        self.clients: list[Any] = []

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=LAUNCH, language="python")

    def client(self, **options: Any) -> Any:
        self.clients.append(super().client(**options))
        return self.clients[-1]

    def hang_up(self) -> None:
        """papermill leaves its client open on a kernel that it does not own."""
        while self.clients:
            self.clients.pop().stop_channels()

    def kill(self) -> None:
        """Unlike `shutdown_kernel`, this is safe while another thread is talking to the kernel."""
        process = getattr(self.provisioner, "process", None)
        if process is not None:
            process.kill()
            process.wait()


class Kernels:
    """Starting a kernel and its imports costs more than most notebooks, so ours share them."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="sum21-"))
        self._started: list[_Kernel] = []
        self._idle: list[_Kernel] = []
        self._lock = Lock()
        self._closed = False

    def execute(
        self,
        notebook: NotebookNode,
        name: str,
        parameters: Mapping[str, Any],
        *,
        environment: Mapping[str, str] | None = None,
        folder: Path | None = None,
        alone: bool = False,
        on_cell: Callable[[], None] = lambda: None,
    ) -> NotebookNode:
        """Run a notebook in `folder`. With `alone`, no other notebook shares its kernel."""
        kernel = self._take(alone)
        try:
            _reset(kernel, folder or self._folder, environment or {})
            executed = papermill.execute_notebook(
                notebook,
                None,
                dict(parameters),
                kernel_name="python3",
                language="python",
                progress_bar=False,
                km=kernel,
                on_cell_executed=lambda **_: on_cell(),
            )
        except papermill.PapermillExecutionError as error:
            alone = True
            raise _explained(error, notebook, name) from None
        except (RuntimeError, TimeoutError) as error:
            alone = True
            raise Sum21Error(f"{name}: the kernel stopped ({error})") from None
        finally:
            kernel.hang_up()
            if alone:
                kernel.kill()
            else:
                self._idle.append(kernel)
        return _without_timings(executed)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for kernel in self._started:
                kernel.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __reduce__(self) -> tuple[Callable[[], "Kernels"], tuple[()]]:
        """Sent to a Dask worker, this stands for that worker's own kernels."""
        return _of_this_process, ()

    def _take(self, alone: bool) -> _Kernel:
        with self._lock:
            if self._closed:
                raise Sum21Error("the build was stopped")
            if self._idle and not alone:
                return self._idle.pop()
            kernel = _Kernel(self._folder)
            self._started.append(kernel)
            settings = {
                "IPYTHONDIR": str(self._folder / "ipython"),
                "MPLBACKEND": "module://matplotlib_inline.backend_inline",
                "OPENBLAS_NUM_THREADS": "1",
            }
            quiet = subprocess.DEVNULL
            kernel.start_kernel(
                env=os.environ | settings, cwd=str(self._folder), stdout=quiet, stderr=quiet
            )
            return kernel


@cache
def _of_this_process() -> Kernels:
    kernels = Kernels()
    atexit.register(kernels.close)
    return kernels


def _reset(kernel: _Kernel, folder: Path, environment: Mapping[str, str]) -> None:
    code = f"""import os
os.environ.update({dict(environment)!r})
os.chdir({str(folder)!r})
get_ipython().reset()"""
    client = kernel.blocking_client()
    client.start_channels(hb=False)
    try:
        client.execute(code, silent=True)
        while kernel.is_alive():
            with suppress(Empty):
                client.get_shell_msg(timeout=0.2)
                return
        raise RuntimeError("it did not start")
    finally:
        client.stop_channels()


def _explained(error: Any, notebook: NotebookNode, name: str) -> Sum21Error:
    kind = InputError if error.ename == InputError.__name__ else Sum21Error
    numbers = [n for n, cell in enumerate(notebook.cells, 1) if cell.source == error.source]
    place = f"{name}, cell {numbers[0]}" if numbers else name
    cause = error.evalue if kind is InputError else f"{error.ename}: {error.evalue}"
    return kind(f"{place}: {cause}")


def _without_timings(notebook: NotebookNode) -> NotebookNode:
    notebook.metadata["papermill"] = {"parameters": notebook.metadata.papermill["parameters"]}
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if "injected-parameters" in cell.metadata.tags and "id" in cell:
            cell.id = "injected-parameters"
    return notebook
