"""The command line: flags in, an exit status out."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NoReturn

from calibreport.cli.signals import SIGNALLED, unwind_on_signals
from calibreport.cli.streams import guard_streams
from calibreport.errors import PREFIX, ExitStatus, InputError, RunError
from calibreport.pipeline.kernel_process import launched


def program() -> NoReturn:
    """`main` as a process of its own, which ends without unloading its thousand modules."""
    status: int | None = None

    def leave() -> None:
        if status is not None:
            os._exit(status)

    # As the first to be registered, it runs after all that libraries do at exit.
    atexit.register(leave)
    unwind_on_signals()
    status = main()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    guard_streams()
    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        return _run(argv)
    except InputError as error:
        from calibreport.options.pasting import with_whole_commands

        return _fail(ExitStatus.BAD_INPUT, with_whole_commands(str(error), argv))
    except RunError as error:
        return _fail(ExitStatus.RUN_FAILED, str(error))
    except KeyboardInterrupt:
        return _fail(SIGNALLED + signal.SIGINT, "Interrupted.")
    except Exception as error:
        # Python would exit with 1, which means that the gate tripped.
        if os.environ.get("CALIBREPORT_DEBUG"):
            raise
        return _fail(
            ExitStatus.RUN_FAILED,
            f"The run failed: {type(error).__name__}: {error}. "
            "Set CALIBREPORT_DEBUG=1 to see where.",
        )


def _run(argv: list[str]) -> ExitStatus:
    _prepare_process()
    # An audit waits on its kernel, so that starts before even the flags are read.
    with launched() if argv[:1] == ["audit"] else nullcontext() as launch:
        from calibreport.cli.arguments import parse_arguments

        arguments = parse_arguments(argv)
        arguments.launch = launch
        from calibreport.cli import commands

        status: ExitStatus = getattr(commands, arguments.command)(arguments)
        return status


def _fail(status: int, message: str) -> int:
    print(f"{PREFIX}{message}", file=sys.stderr)
    return status


def _prepare_process() -> None:
    # Loading Jupyter makes many objects and no garbage. Python's default is 700.
    gc.set_threshold(200_000)
    # Our matrices are tiny, and idle BLAS threads would spin on the other process's core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
