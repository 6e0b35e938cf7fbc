"""The kernel's process: ipykernel, with calibreport loading while the parent loads papermill.

python kernel_main.py CONNECTION_FILE PARENT_PID
"""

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

# A file of this name beside the connection file says that the notebook is not the audit's own.
USERS_CELLS = "users-cells"
_PARENT_POLL_SECONDS = 0.2
# Reading JSON makes millions of short-lived objects and no cycles. Python's default is 700.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
# While modules load or responses are decoded, the threads that count wait this long after each call
# to Polars, hundreds of times for a batch. Python's default is 0.005.
_SWITCH_SECONDS = 0.0002


def main(arguments: list[str]) -> None:
    connection_file, parent = arguments
    scratch = Path(connection_file).parent
    if sys.platform != "win32":
        threading.Thread(target=_die_with, args=(int(parent), scratch), daemon=True).start()
    # Imports make many objects and no garbage. The loader turns collection on again.
    gc.disable()
    # It is slow to load, and nobody can attach a debugger to this kernel.
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    # This finds the parent's calibreport, even if that is not installed.
    sys.path.append(str(Path(__file__).parents[2]))
    # This makes the figures of users' own cells show.
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"

    # Two threads that enter one package from different ends can each find it half loaded. So all
    # that our first cell imports is loaded before the loader starts, and our later cells ask only
    # for the loader's own modules. A user's cell may import anything, so it waits for the loader.
    import_module("calibreport.log.reading")
    sys.stdin.read()  # The parent closes it once the connection file is written.
    app = _kernel_app(connection_file)
    loader = threading.Thread(target=_load_analysis_and_report, daemon=True)
    sys.setswitchinterval(_SWITCH_SECONDS)
    loader.start()
    if (scratch / USERS_CELLS).exists():
        app.shell.events.register("pre_execute", loader.join)
    app.start()


def _load_analysis_and_report() -> None:
    """Most of this is scipy and matplotlib, which are not needed until the log has been read."""
    _load_scipy()
    import_module("calibreport.api.auditing")
    import_module("calibreport.report.sections")
    # Their first use is slow too, and after the reading the other core would have nothing to do.
    import_module("calibreport.options.naming").compile_patterns()
    import_module("calibreport.wording").Wording("en")
    # The modules stay for good, so no collection need look at them.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()


def _load_scipy() -> None:
    """scipy copies all of numpy's names, which would load these two large tools for nothing."""
    names, unneeded = vars(import_module("numpy")), ("f2py", "testing")
    hidden = [name for name in unneeded if name not in names]
    names.update(dict.fromkeys(hidden))
    import_module("scipy.special")
    for name in hidden:
        del names[name]


def _kernel_app(connection_file: str) -> Any:
    from ipykernel import kernelapp

    from calibreport.pipeline.kernel_output import CellStream, WithoutPort

    kernelapp.IOPubThread = WithoutPort  # type: ignore[attr-defined,assignment]
    app = kernelapp.IPKernelApp.instance()
    settings = [
        "--HistoryManager.enabled=False",
        "--InteractiveShell.colors=nocolor",
        f"--IPKernelApp.outstream_class={CellStream.__module__}.{CellStream.__name__}",
    ]
    app.initialize(["-f", connection_file, *settings])
    return app


def _die_with(parent: int, scratch: Path) -> None:
    """Unlike ipykernel's own watcher, this runs from the start and ends a cell's subprocesses."""
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
