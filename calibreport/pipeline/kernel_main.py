"""The kernel's process: ipykernel, with our stack loading while the parent loads papermill and the log is read."""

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


def _load_the_rest_meanwhile(shell: Any) -> None:
    """Import scipy and matplotlib while the first cells read the log."""

    def load() -> None:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(1e-4)  # The reading threads need the interpreter often, and briefly.
        for module in ("calibreport.api", "calibreport.report.sections"):
            import_module(module)
        sys.setswitchinterval(usual)
        gc.freeze()
        gc.set_threshold(
            200_000
        )  # Reading JSON makes millions of short-lived objects, and no cycles.
        gc.enable()

    def wait_if_it_imports(cell: Any) -> None:
        """Two threads that enter one package's circular imports from different ends can see it half loaded."""
        if "import" in cell.raw_cell.replace("import calibreport\n", ""):
            loader.join()

    loader = threading.Thread(target=load, daemon=True)
    shell.events.register("pre_run_cell", wait_if_it_imports)
    loader.start()


def main(connection_file: str, parent: str) -> None:
    if sys.platform != "win32":
        threading.Thread(
            target=_die_with, args=(int(parent), Path(connection_file).parent), daemon=True
        ).start()
    gc.disable()  # Imports make many objects and no garbage.
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # Slow to load, and nobody can attach to this kernel.
    sys.path.append(
        str(Path(__file__).parents[2])
    )  # The parent's calibreport, even if it is not installed.
    os.environ["MPLBACKEND"] = (
        "module://matplotlib_inline.backend_inline"  # So that users' own figures show.
    )
    import_module("calibreport.log.reading")
    from ipykernel import iostream, kernelapp

    class WithoutPort(iostream.IOPubThread):
        """ipykernel opens a TCP port for the output of forked processes, whatever the transport, and has no switch."""

        def __init__(self, socket: object, pipe: bool = False, **options: Any) -> None:
            super().__init__(socket, pipe=False, **options)  # type: ignore[no-untyped-call]

    kernelapp.IOPubThread = WithoutPort  # type: ignore[attr-defined,assignment]
    app = kernelapp.IPKernelApp.instance()
    app.initialize(
        [
            "-f",
            connection_file,
            "--HistoryManager.enabled=False",
            "--InteractiveShell.colors=nocolor",
        ]
    )
    _load_the_rest_meanwhile(app.shell)
    app.start()


if __name__ == "__main__":
    main(*sys.argv[1:3])
