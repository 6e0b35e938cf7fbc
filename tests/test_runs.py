"""A job that never lies or loses: every way for a run to be cut short, and what it leaves."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import nbformat
import polars as pl
import psutil
import pytest
from support import (
    COMMAND,
    ROOT,
    audited,
    make_log,
    notebook_with,
    posix_only,
    refusal,
    report_folders,
    run,
    visible_text,
)

from calibreport import InputError, audit

NOTE_PROCESSES = """import os, pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
pathlib.Path("draft").write_text(f"{os.getpid()} {child.pid}")
os.rename("draft", "processes")
"""


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def assert_processes_end():
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(
        lambda: not any(is_running(int(pid)) for pid in Path("processes").read_text().split())
    )


@pytest.fixture
def earlier(demo):
    """An earlier report, which must come through untouched. Afterwards the next run must work."""
    folder = shutil.copytree(demo.folder, Path("reports") / demo.folder.name)
    before = contents(folder)
    yield folder
    assert report_folders() == [folder]
    assert contents(folder) == before
    audited("demo", "--format", "html")
    assert Path("reports/index.html").read_text().count(">HTML<") == len(report_folders()) == 2


def test_rerun_from_anywhere_says_what_differs(log):
    first = audited("audit", "log.csv", "--month", "2026-12", "--threshold", "0.85")
    Path("elsewhere").mkdir()
    Path("elsewhere/calibreport.toml").write_text("bins = 3")
    same = audited("rerun", first.folder, cwd="elsewhere")
    assert same.json | {"files": None} == first.json | {"files": None}
    assert same.folder.parent == first.folder.parent
    assert "The parameters are the same. The input files are unchanged." in same.text

    make_log(seed=1).write_csv(log)
    other = audited("rerun", first.folder, "--threshold", "0.9", "--where", "queue=España")
    for text in (
        "threshold is 0.90 (it was 0.85)",
        "filter is queue=España",
        "input files have changed",
    ):
        assert text in other.text
    assert len(report_folders()) == 3


def test_someone_elses_index_is_left_alone():
    Path("index.html").write_text("mine")
    result = run("demo", "--out", ".", "--format", "html")
    assert (result.returncode, Path("index.html").read_text()) == (0, "mine")
    assert "left alone" in result.stderr


def test_damaged_folders_are_passed_over(demo, log):
    run_file = json.loads((demo.folder / "parameters.json").read_bytes()) | {
        "name": "log",
        "period": "2026-11",
    }
    damage = [
        b"",
        b"[]",
        b'{"format": 1}',
        json.dumps(run_file | {"headline": 3}).encode(),
        json.dumps(run_file).encode(),
    ]
    for number, content in enumerate(damage):
        folder = shutil.copytree(demo.folder, f"reports/damaged-{number}")
        Path(folder, "parameters.json").write_bytes(content)
        Path(folder, "audit.json").write_bytes(content[:50])
    assert audited("audit", log, "--month", "2026-12").json["comparison"]
    assert "damaged" in refusal("rerun", "reports/damaged-0")


def test_odd_folder_names_are_literal():
    name = "{team} a{b x[1]"
    Path(name).mkdir()
    make_log().write_parquet(f"{name}/log.parquet")
    written = audited(
        "audit",
        f"{name}/log.parquet",
        "--out",
        f"{name}/{name}",
        "--notebook",
        notebook_with(path=f"{name}/own.ipynb"),
    )
    assert written.folder.parent == Path(name, name).absolute()


def test_it_runs_on_this_interpreter_with_nothing_on_the_path(log):
    Path("kernels/python3").mkdir(parents=True)
    Path("kernels/python3/kernel.json").write_text(
        '{"argv": ["/bin/false"], "display_name": "other", "language": "python"}'
    )
    own = notebook_with("import sys; print(sys.executable)")
    written = audited(
        "audit",
        log,
        "--notebook",
        own,
        env=os.environ | {"PATH": "", "JUPYTER_PATH": str(Path.cwd())},
    )
    assert sys.executable in written.text
    assert written.pdf_pages


@posix_only
def test_what_a_cells_children_print_is_kept_and_no_line_is_broken(log):
    cell = """
import multiprocessing, subprocess, sys, time
child = multiprocessing.get_context("fork").Process(target=print, args=(3 * "fork",))
child.start()
child.join()
subprocess.run([sys.executable, "-c", "print(3 * 'run')"], stdout=sys.stdout)
time.sleep(0.5)
print(2 * "half", end="", flush=True)
print(2 * "rest")
"""
    # Under pytest, ipykernel does not listen to its children.
    env = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    written = audited("audit", log, "--notebook", notebook_with(cell), env=env)
    assert re.search(r"forkforkfork\s+runrunrun\s+halfhalfrestrest", written.text)


def test_what_a_cell_prints_keeps_its_place_among_its_displays(log):
    cell = "for n in range(1, 4):\n    print(n * 1111)\n    display(n * 10101)\nprint(7 * 1111)"
    text = audited("audit", log, "--notebook", notebook_with(cell)).text
    assert re.search(r"1111\s+10101\s+2222\s+20202\s+3333\s+30303\s+7777", text)


@posix_only
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("os._exit(1)", "killed the kernel"),
        ("time.sleep(300)", "more than 10 s"),
        ("sys.exit(0)", "SystemExit"),
    ],
)
def test_a_cell_that_fails_dies_or_hangs(earlier, log, ending, message):
    result = run(
        "audit", log, "--notebook", notebook_with(NOTE_PROCESSES + ending), "--timeout", 10
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (3, 1), result.stderr
    assert "Cell 17 of the notebook (import os, pathlib" in result.stderr
    assert message in result.stderr
    assert_processes_end()


@posix_only
@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_in_mid_run(earlier, log, number):
    own = notebook_with(NOTE_PROCESSES + "time.sleep(300)")
    process = subprocess.Popen(
        [*COMMAND, "audit", log, "--notebook", own], stderr=subprocess.PIPE, text=True
    )
    wait_until(Path("processes").exists)
    kernel = psutil.Process(int(Path("processes").read_text().split()[0]))
    scratch = Path(kernel.cmdline()[-2]).parent
    # No other user can reach the kernel: it has no port, and its sockets are in a private folder.
    assert (kernel.net_connections("inet"), scratch.stat().st_mode & 0o777) == ([], 0o700)
    # The signal comes just when Jupyter's client is due to ask whether the kernel lives.
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.1)
    process.send_signal(getattr(signal, number))
    process.send_signal(signal.SIGCONT)
    assert process.communicate(timeout=30)[1] == (
        "calibreport: Interrupted.\n" if number == "SIGINT" else ""
    )
    assert process.returncode not in (0, 1)
    assert_processes_end()
    assert not scratch.exists()


@posix_only
def test_a_signal_waits_for_an_import_and_a_second_one_for_the_cleaning_up():
    Path("slow.py").write_text(
        "import signal\nsignal.raise_signal(signal.SIGTERM)\nprint('loaded')"
    )
    script = """
import signal, time
from calibreport.cli.signals import unwind_on_signals
unwind_on_signals()
try:
    import slow
    time.sleep(30)
finally:
    signal.raise_signal(signal.SIGINT)
    print("cleaned up")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (143, "loaded\ncleaned up\n", "")


def with_patch(patch):
    demo = "from calibreport.cli.main import main\nsys.exit(main(['demo']))"
    script = f"import errno, os, sys\n{patch}\n{demo}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_a_run_loads_none_of_papermills_extras_and_leaves_them_usable():
    check = "print('pyarrow' in sys.modules); import pyarrow"
    ended = with_patch(f"import atexit\natexit.register(exec, {check!r}, globals())")
    assert (ended.returncode, ended.stderr, ended.stdout.splitlines()[-1]) == (0, "", "False")


@posix_only
@pytest.mark.parametrize(("flag", "status"), [("--help", 0), ("--no-such-flag", 2), ("no.csv", 2)])
def test_a_command_that_never_uses_its_kernel_leaves_nothing(flag, status):
    with tempfile.TemporaryDirectory() as scratch:
        assert run("audit", flag, env=os.environ | {"TMPDIR": scratch}).returncode == status
        assert not list(Path(scratch).iterdir())
        commands = [one.info["cmdline"] or [] for one in psutil.process_iter(["cmdline"])]
        assert not [words for words in commands if scratch in " ".join(words)]


def test_a_kill_while_the_folder_is_being_written(earlier):
    assert with_patch("os.fsync = lambda _: os._exit(9)").returncode == 9
    run("index")
    assert Path("reports/index.html").read_text().count(">HTML<") == 1
    # The next run clears what the killed one left.
    audited("demo", "--format", "html").folder.rename("moved")


def test_a_full_disk(earlier):
    result = with_patch(
        "def full(_): raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))\nos.fsync = full"
    )
    assert result.returncode == 3
    assert "No space left" in result.stderr


@posix_only
def test_a_read_only_output_folder(earlier):
    # Root writes anywhere, unless it gives up the capability to.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    Path("reports").chmod(0o555)
    result = subprocess.run([*as_user, *COMMAND, "demo"], capture_output=True, text=True)
    Path("reports").chmod(0o755)
    assert result.returncode == 3
    assert "Cannot write to" in result.stderr


def test_eight_runs_at_once():
    runs = [
        subprocess.Popen([*COMMAND, "demo"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for _ in range(8)
    ]
    assert [(process.communicate()[1], process.returncode) for process in runs] == [(b"", 0)] * 8
    assert [len(list(folder.iterdir())) for folder in report_folders()] == [7] * 8
    assert Path("reports/index.html").read_text().count(">PDF<") == 8


def test_the_pdf_renderer_fetches_nothing(log):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        markup = f'<img src="{address}/a.png"><link rel="stylesheet" href="{address}/b.css">Shown'
        written = audited(
            "audit",
            log,
            "--notebook",
            notebook_with(f"from IPython.display import HTML\nHTML({markup!r})"),
        )
        server.shutdown()
    assert "Shown" in " ".join(written.pdf_pages)
    assert requests == []


def test_a_user_s_first_cell_waits_until_the_modules_are_loaded(log):
    own = notebook_with()
    notebook = nbformat.read(own, as_version=4)
    cell = (
        "import sys\nprint('Whole:', hasattr(sys.modules['calibreport.report.sections'], 'Report'))"
    )
    notebook.cells.insert(0, nbformat.v4.new_code_cell(cell))
    nbformat.write(notebook, own)
    assert "Whole: True" in audited("audit", log, "--notebook", own, "--format", "html").text


def test_a_kernel_that_cannot_start_says_why(log):
    Path("broken").mkdir()
    Path("broken/polars.py").write_text("raise ImportError('built for another processor')")
    search_path = os.pathsep.join(["broken", str(ROOT)])
    result = run("audit", log, env=os.environ | {"PYTHONPATH": search_path})
    assert (result.returncode, result.stderr) == (
        3,
        "calibreport: The notebook's kernel did not start. "
        "ImportError: built for another processor\n",
    )


def test_save_inside_a_running_notebook(log):
    cell = (
        "inner = calibreport.audit([0.9, 0.8], [1, 0])\n"
        "print(inner.save(out='inner', title='From Jupyter').pdf.exists())"
    )
    assert "True" in audited("audit", log, "--notebook", notebook_with(cell)).text
    assert "From Jupyter" in next(Path("inner").glob("*/*.html")).read_text(encoding="utf-8")


def test_save_reports_the_audit_in_hand_even_if_the_log_has_changed(log):
    result = audit(log)
    pl.DataFrame({"other": [1]}).write_csv(log)
    saved = result.save(out="out", format="html")
    assert json.loads((saved.folder / "audit.json").read_bytes()) == result.to_dict()
    assert "600 decisions" in visible_text(saved.html.read_text(encoding="utf-8"))
    with pytest.raises(InputError, match="threshold changes the audit"):
        result.save(threshold=0.5)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_input_past_a_limit_is_refused_under_a_memory_cap():
    import gzip
    import resource

    with gzip.open("endless.csv.gz", "wb", 1) as file:
        file.write(b"confidence,correct\n0.9,1\n")
        file.write(b"9" * 2**24)
    Path("endless.csv.gz").write_bytes(
        Path("endless.csv.gz").read_bytes() + gzip.compress(b"9" * 2**24) * 250
    )
    result = run(
        "check",
        "endless.csv.gz",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
    )
    assert (result.returncode, "16 MB" in result.stderr) == (2, True), result.stderr
