"""What differs from one machine to the next: locks, PDF libraries, fonts and terminals."""

import errno
import os
import re
import runpy
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from importlib.abc import MetaPathFinder
from pathlib import Path

import pytest
from filelock import FileLock
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from support import ROOT, make_log, notebook_with, posix_only

from calibreport import Recorder, audit, locking, recorder
from calibreport.archive.writing import writing_to
from calibreport.cli.arguments import parse_arguments
from calibreport.log import progress
from calibreport.log.formats import frames
from calibreport.log.sources import decoding
from calibreport.pipeline import glyphs, pdf

ABOUT = {"title": "", "subject": "", "author": "", "lang": "en"}
# Unicode has given it no meaning, so no font has it, whatever is installed.
UNCOVERED = "\u0378"


class Msvcrt:
    """Windows' locks: on bytes from the descriptor's position, and refused with EACCES."""

    LK_UNLCK, LK_LOCK, LK_NBLCK = 0, 1, 2

    def __init__(self):
        self.holders, self.refusals = {}, 0

    def locking(self, descriptor, mode, size):
        assert mode != self.LK_LOCK, "it would sleep for a second, and give up after ten"
        region = (os.lseek(descriptor, 0, os.SEEK_CUR), size)
        if mode == self.LK_UNLCK:
            is_allowed = self.holders.pop(region, None) == descriptor
        else:
            is_allowed = self.holders.setdefault(region, descriptor) == descriptor
        if not is_allowed:
            self.refusals += 1
            raise OSError(errno.EACCES, "Permission denied")


@pytest.fixture
def windows(monkeypatch):
    msvcrt = Msvcrt()
    with monkeypatch.context() as loading:
        loading.setattr(sys, "platform", "win32")
        loading.setitem(sys.modules, "msvcrt", msvcrt)
        monkeypatch.setattr(recorder, "locked", runpy.run_path(locking.__file__)["locked"])
    return msvcrt


def test_on_windows_the_recorder_waits_for_as_long_as_it_takes(windows):
    log = Recorder("log.jsonl")
    writer = threading.Thread(target=log.decision, args=(1, 0.9))
    with recorder.locked(log.path):
        writer.start()
        while windows.refusals < 30 and writer.is_alive():
            time.sleep(0.01)
        assert Path(log.path).read_text() == ""
    writer.join()
    assert audit(log.path).rows.read == 1
    assert windows.holders == {}


def test_on_windows_a_fault_other_than_a_held_lock_is_not_waited_for(windows):
    windows.locking = lambda *_: os.close(-1)
    with pytest.raises(OSError, match="Bad file descriptor"):
        Recorder("log.jsonl").decision(1, 0.9)


def test_a_reports_folder_is_locked_while_it_is_written():
    with writing_to(Path("reports")), pytest.raises(TimeoutError):
        FileLock("reports/.lock").acquire(blocking=False)


def test_zstd_is_read_whichever_library_this_python_has():
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    Path("log.csv.zst").write_bytes(zstd.compress(make_log().write_csv().encode()))
    assert audit("log.csv.zst").rows.read == 600


def test_a_switch_whose_name_starts_with_no_has_an_opposite():
    assert parse_arguments(["check", "--no-search"]).no_search is True
    assert parse_arguments(["check", "--search"]).no_search is False


@pytest.mark.parametrize(
    ("plutoprint", "weasyprint", "expected"),
    [
        (None, OSError("cannot load library 'libgobject-2.0-0'"), "apk add pango"),
        (ImportError("GLIBC_2.28 not found"), None, "GLIBC_2.28.*pip install weasyprint"),
        (None, AttributeError("no attribute 'FFI'"), "weasyprint did not load.*FFI"),
    ],
)
def test_a_pdf_library_that_does_not_load(monkeypatch, capsys, plutoprint, weasyprint, expected):
    errors = {"plutoprint": plutoprint, "weasyprint": weasyprint}

    class Failing(MetaPathFinder):
        def find_spec(self, name, *_):
            if name == "weasyprint":
                print("WeasyPrint could not import some external libraries.")
            if name in errors:
                raise errors[name] or ModuleNotFoundError(name=name)

    for name in errors:
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setattr(sys, "meta_path", [Failing(), *sys.meta_path])
    with pytest.raises(pdf.NoPdfLibraryError, match=expected):
        pdf.pdf_printer()
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "library", ["plutoprint", pytest.param("weasyprint", marks=pytest.mark.browser)]
)
@pytest.mark.parametrize(
    ("body", "has_boxes"),
    [
        (f"Привет {UNCOVERED}", True),
        (f"&#{ord(UNCOVERED)};", True),
        (f'<svg width="90" height="30"><text y="20">{UNCOVERED}</text></svg>', True),
        (f"Привет <p hidden>{UNCOVERED}</p>", False),
        ("España ≥ Привет a\u200db\ufe0f", False),
    ],
)
def test_empty_boxes_in_a_pdf_are_named(capsys, library, body, has_boxes):
    pytest.importorskip(library)
    getattr(pdf, f"_{library}")()(f"<body style=\"font-family: 'DejaVu Sans'\">{body}", ABOUT)
    message = capsys.readouterr().err
    assert "for U+0378, which no font" in message if has_boxes else message == ""


def test_the_fallback_font_has_every_character_that_goes_unchecked():
    unchecked = {code for code in range(32, 2**16) if not glyphs._UNUSUAL.match(chr(code))}
    for font in pdf._fallback_fonts().values():
        assert unchecked <= FT2Font(str(font)).get_charmap().keys()


def test_empty_boxes_in_a_user_s_figure_are_named(capsys):
    figure = Figure()
    figure.text(0, 0, "中")
    with pytest.warns(UserWarning) as warnings:
        figure.savefig("figure.png")
    glyphs.warn_of_boxes_in_figures("\n".join(str(warning.message) for warning in warnings))
    assert "中 (U+4E2D" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_progress_is_the_share_of_the_files_that_has_been_read(monkeypatch, name):
    monkeypatch.setattr(frames, "BATCH_ROWS", 500)
    monkeypatch.setattr(decoding.Text.blocks, "__defaults__", (20_000,))
    for seed in (1, 2):
        log = make_log(2_000, seed)
        (log.write_csv if name.endswith("csv") else log.write_parquet)(f"{seed}-{name}")
    steps = []
    with progress._listening(steps.append):
        audit([f"1-{name}", f"2-{name}"])
    assert steps[-1][1:] == (4_000, 1)
    assert [step.share for step in steps] == pytest.approx(
        [step.rows / 4_000 for step in steps], abs=0.05
    )


def test_off_a_terminal_nothing_is_shown(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    audit(make_log())
    assert capsys.readouterr() == ("", "")


@posix_only
def test_a_terminal_shows_the_kernel_s_progress_and_is_left_clean(log):
    script = "from calibreport.log import progress; progress._QUIET_SECONDS = 0\n"
    script += "from calibreport.cli.main import main; main()"
    notebook = notebook_with("import time; time.sleep(0.5)")
    screen, terminal = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-c", script, "audit", log, "--notebook", notebook, "--format", "html"],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # Linux raises it when the other end closes.
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert process.wait() == 0
    assert b"Making the report" in shown
    assert re.search(rb"\r +\r$", shown)
    assert b"\n" not in shown
