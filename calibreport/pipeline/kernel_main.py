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
    for module in ("calibreport.api", "calibreport.report.sections"):
        import_module(module)
    from ipykernel.kernelapp import IPKernelApp

    app = IPKernelApp.instance()
    app.initialize(["-f", connection_file, "--HistoryManager.enabled=False", "--InteractiveShell.colors=nocolor"])
    gc.freeze()
    gc.enable()
    app.start()


if __name__ == "__main__":
    main(*sys.argv[1:3])
