"""The kernel's process: ipykernel, with the reporting stack loaded while the parent is still loading papermill."""

import gc
import os
import shutil
import signal
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from typing import Any


def _die_with(parent: int, scratch: Path) -> None:
    """Unlike ipykernel's own watcher, this runs from the start, and takes a cell's subprocesses with it."""
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def main(connection_file: str, parent: str) -> None:
    if sys.platform != "win32":
        threading.Thread(target=_die_with, args=(int(parent), Path(connection_file).parent), daemon=True).start()
    gc.disable()  # Imports make many objects and no garbage.
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # Slow to load, and nobody can attach to this kernel.
    sys.path.append(str(Path(__file__).parents[2]))  # The parent's calibreport, even if it is not installed.
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # So that users' own figures show.
    for module in ("calibreport.api", "calibreport.report.sections"):
        import_module(module)
    from ipykernel import iostream, kernelapp

    class WithoutPort(iostream.IOPubThread):
        """ipykernel opens a TCP port for the output of forked processes, whatever the transport, and has no switch."""

        def __init__(self, socket: object, pipe: bool = False, **options: Any) -> None:
            super().__init__(socket, pipe=False, **options)  # type: ignore[no-untyped-call]

    kernelapp.IOPubThread = WithoutPort  # type: ignore[attr-defined,assignment]
    app = kernelapp.IPKernelApp.instance()
    app.initialize(["-f", connection_file, "--HistoryManager.enabled=False", "--InteractiveShell.colors=nocolor"])
    gc.freeze()
    gc.set_threshold(200_000)  # Reading JSON makes millions of short-lived objects, and no cycles.
    gc.enable()
    app.start()


if __name__ == "__main__":
    main(*sys.argv[1:3])
