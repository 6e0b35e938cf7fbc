"""Times whole processes of calibreport, and prints the tables of docs/speed.md.

    python benchmarks/speed.py WORK_FOLDER [targets] [growth] [others] [inputs] [--huge]

WORK_FOLDER keeps the synthetic logs, and environments for version 0.1.0 and for the do-it-yourself
notebook in baseline/. The variable CALIBREPORT names another installation's program to time.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import inputs
import psutil

BASELINE = Path(__file__).absolute().with_name("baseline")
CHECKOUT = BASELINE.parents[1]
FIRST_RELEASE = "c4a111d"
CALIBREPORT = os.environ.get("CALIBREPORT", str(Path(sys.executable).with_name("calibreport")))
PYTHON = str(Path(CALIBREPORT).with_name("python"))
MILLION = 1_000_000
# Smaller logs than this may be refused, or have too little in them to report on.
FEWEST_ROWS = 200
PARSE = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"
# The inputs whose time must grow in step with their size.
LINEAR = ("`compare`", "`mistakes`", "PostgreSQL", "Class probabilities, 1,000")


def run(command, watch_memory=False):
    """Seconds, and the peak summed resident memory of the process and its descendants, in MB."""
    path = f"{OPTIONS.baseline_environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    shutil.rmtree(WORK / "out", ignore_errors=True)
    peak, start = 0, time.perf_counter()
    process = psutil.Popen(
        command,
        cwd=WORK,
        env=os.environ | {"PATH": path},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )

    def watch():
        nonlocal peak
        while process.returncode is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
            time.sleep(0.02)

    if watch_memory:
        threading.Thread(target=watch, daemon=True).start()
    _, messages = process.communicate()
    if process.returncode:
        sys.exit(f"{command} failed:\n{messages.decode()}")
    return time.perf_counter() - start, peak / 1e6


def scaled(size):
    return max(round(size * OPTIONS.scale), min(size, FEWEST_ROWS))


def log(rows, suffix="csv"):
    path = WORK / f"log-{rows}.{suffix}"
    if not path.exists():
        subprocess.run([sys.executable, BASELINE / "make_log.py", str(rows), path, "7"], check=True)
    return path


def prepared(prepare, size):
    """calibreport's command for one of inputs.py's inputs. Its third item is the log."""
    return [CALIBREPORT, *prepare(WORK, size, log, CALIBREPORT)]


def installed(program, *requirements):
    """The program, in an environment that is made for it at first use."""
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", program.parents[1]], check=True)
        install = ["install", "-q", "-c", CHECKOUT / "constraints.txt", *requirements]
        subprocess.run([program.with_name("pip"), *install], check=True)
    return program


def by_hand(path):
    papermill = OPTIONS.baseline_environment / "bin" / "papermill"
    installed(papermill, "-r", BASELINE / "requirements.txt")
    return [BASELINE / "by_hand.sh", path, "out"]


def first_release(path):
    program = WORK / "0.1.0-environment" / "bin" / "calibreport"
    source = f"git+{CHECKOUT.as_uri()}@{FIRST_RELEASE}"
    return [installed(program, source), "audit", path, "--out", "out"]


def parsing(path):
    return [PYTHON, "-c", PARSE, path]


def cost(seconds, megabytes):
    return f"{seconds:.2f} s, {megabytes:,.0f} MB"


def heading(*cells):
    print()
    row(*cells)
    print("|---|" + "---:|" * (len(cells) - 1))


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def side_by_side(ours, theirs, *, is_faster, pairs=None):
    """The two costs, and the median and range of the ratio within a pair.

    Watching memory costs time, so it has a run of its own, which also warms the file cache.
    """
    peaks = [run(command, watch_memory=True)[1] for command in (ours, theirs)]
    times = [(run(ours)[0], run(theirs)[0]) for _ in range(pairs or OPTIONS.pairs)]
    ratios = [other / own if is_faster else own / other for own, other in times]
    medians = map(statistics.median, zip(*times, strict=True))
    ratio = f"{statistics.median(ratios):.2f}× as {'fast' if is_faster else 'long'}"
    return *map(cost, medians, peaks), f"{ratio} ({min(ratios):.2f} to {max(ratios):.2f})"


def targets():
    def iso_times(_):
        return prepared(inputs.plain, scaled(MILLION))

    heading("Case", "Size", "calibreport", "Reference", "Ratio (range)", "Target")
    for case, size, prepare, reference, target in (
        ("CSV rows", 10_000, inputs.plain, by_hand, "2.5×"),
        ("CSV rows", MILLION, inputs.plain, by_hand, "2.5×"),
        ("CSV rows", 10 * MILLION, inputs.plain, by_hand, "3.5×, in less memory"),
        ("CSV rows with 30 more columns", MILLION, inputs.wide, by_hand, "2×"),
        ("Raw Jev responses, against 0.1.0", MILLION, inputs.jev, first_release, "3×"),
        ("Chat completions, against orjson", MILLION, inputs.completions, parsing, "3×"),
        ("US times, against ISO", MILLION, inputs.us_times, iso_times, "1.5×"),
    ):
        if OPTIONS.only in f"{case} {size}":
            ours = prepared(prepare, scaled(size))
            is_faster = reference in (by_hand, first_release)
            measured = side_by_side(ours, reference(ours[2]), is_faster=is_faster)
            row(case, f"{scaled(size):,}", *measured, target)
    for case, prepare, target in (
        ("Decisions joined to a tenth as many labels", inputs.labels_join, "3 GB"),
        ("Parquet rows", inputs.parquet, "2 GB"),
    ):
        if OPTIONS.huge and OPTIONS.only in case:
            size = scaled(100 * MILLION)
            row(case, f"{size:,}", cost(*run(prepared(prepare, size), True)), "", "", target)


def others():
    rows, many = scaled(10_000), scaled(10 * MILLION)
    check = [CALIBREPORT, "check", log(rows), "--by", "segment"]
    bare = [PYTHON, "-c", ""]
    recorder = [PYTHON, "-c", "from calibreport import Recorder"]
    heading("Case", "calibreport", "Reference", "Ratio (range)")
    if OPTIONS.only in (case := f"Times with fractions and offsets, {many:,} rows, against ISO"):
        logs = (prepared(one, many) for one in (inputs.times_with_offsets, inputs.plain))
        row(case, *side_by_side(*logs, is_faster=False))
    if OPTIONS.only in (case := f"Varied Jev responses, {scaled(MILLION):,}, against 0.1.0"):
        ours = prepared(inputs.varied_jev, scaled(MILLION))
        row(case, *side_by_side(ours, first_release(ours[2]), is_faster=True))
    for case, ours, theirs, is_faster, pairs in (
        (f"`check`, {rows:,} rows", check, by_hand(log(rows)), True, None),
        ("`--help`, against a bare interpreter", [CALIBREPORT, "--help"], bare, False, 21),
        ("Importing the recorder, likewise", recorder, bare, False, 21),
    ):
        if OPTIONS.only in case:
            row(case, *side_by_side(ours, theirs, is_faster=is_faster, pairs=pairs))


def at_two_sizes(names):
    chosen = [name for name in names if OPTIONS.only in name]
    if chosen:
        heading("Input", "Size", "Time, memory", "Ten times that", "Growth")
    for name in chosen:
        size, prepare = inputs.CASES[name]
        sizes = scaled(size), 10 * scaled(size)
        small, large = (run(prepared(prepare, one), True) for one in sizes)
        row(name, f"{sizes[0]:,}", cost(*small), cost(*large), f"{large[0] / small[0]:.1f}×")


TABLES = {
    "targets": targets,
    "growth": lambda: at_two_sizes(name for name in inputs.CASES if name.startswith(LINEAR)),
    "others": others,
    "inputs": lambda: at_two_sizes(inputs.CASES),
}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("work", type=Path, help="the folder for logs and the baseline's environment")
    add("tables", nargs="*", help=f"any of {', '.join(TABLES)} (default: the first two)")
    add("--huge", action="store_true", help="add the two cases of 100 million rows")
    add("--only", default="", metavar="TEXT", help="only the rows whose names have this in them")
    add("--pairs", type=int, default=5, help="how many alternating pairs of runs (default: 5)")
    add("--scale", type=float, default=1, help="multiply every size by this, for a quick trial")
    add("--baseline-environment", type=Path, metavar="FOLDER", help="one that is already made")
    options = parser.parse_intermixed_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"there is no table {min(unknown)!r}; choose from {', '.join(TABLES)}")
    options.work = options.work.absolute()
    environment = options.baseline_environment or options.work / "baseline-environment"
    options.baseline_environment = environment.absolute()
    return options


if __name__ == "__main__":
    OPTIONS = parse_options()
    WORK = OPTIONS.work
    WORK.mkdir(parents=True, exist_ok=True)
    # Without its bytecode, a program starts two to three times as slowly.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for table in OPTIONS.tables or ["targets", "growth"]:
        TABLES[table]()
