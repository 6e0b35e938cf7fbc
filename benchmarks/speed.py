"""Times whole processes of calibreport, beside a do-it-yourself notebook.

    python benchmarks/speed.py BASELINE_FOLDER BASELINE_ENVIRONMENT WORK_FOLDER [targets] [inputs]

BASELINE_FOLDER holds by_hand.sh and make_log.py. BASELINE_ENVIRONMENT is a virtual environment with
what by_hand.sh needs. Logs are generated into WORK_FOLDER (about 12 GB) and kept. Compile both
environments' bytecode first.
"""

import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from inputs import CASES

BASELINE, BASELINE_ENVIRONMENT, WORK = (Path(argument).absolute() for argument in sys.argv[1:4])
CALIBREPORT = os.environ.get("CALIBREPORT", str(Path(sys.executable).with_name("calibreport")))
PYTHON = str(Path(CALIBREPORT).with_name("python"))
ARRAYS = (
    "import numpy as np; r = np.random.default_rng(1); "
    "p = r.beta(6, 1.2, 10**6); y = r.random(10**6) < p - 0.03; "
)


def run(command, watch_memory=False):
    """Seconds, and the peak summed resident memory of the process and its descendants, in MB."""
    path = f"{BASELINE_ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}"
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
                peak = max(
                    peak,
                    sum(
                        one.memory_info().rss
                        for one in [process, *process.children(recursive=True)]
                    ),
                )
            time.sleep(0.02)

    if watch_memory:
        threading.Thread(target=watch, daemon=True).start()
    _, messages = process.communicate()
    if process.returncode:
        sys.exit(f"{command} failed:\n{messages.decode()}")
    return time.perf_counter() - start, peak / 1e6


def alternate(commands, runs):
    """Each command's median time and peak memory. Watching memory costs time, so it runs apart."""
    peaks = [run(command, watch_memory=True)[1] for command in commands]
    rounds = [[run(command)[0] for command in commands] for _ in range(runs)]
    return [
        (statistics.median(times), peak)
        for times, peak in zip(zip(*rounds, strict=True), peaks, strict=True)
    ]


def log(rows, suffix="csv"):
    path = WORK / f"log-{rows}.{suffix}"
    if not path.exists():
        subprocess.run([sys.executable, BASELINE / "make_log.py", str(rows), path, "7"], check=True)
    return path


def audit(*arguments):
    return [CALIBREPORT, "audit", *arguments, "--by", "segment", "--out", "out"]


def compare(case, ours, theirs, runs=5):
    (time_ours, peak_ours), (time_theirs, peak_theirs) = alternate([ours, theirs], runs)
    print(
        f"| {case} | {time_ours:.2f} s, {peak_ours:,.0f} MB "
        f"| {time_theirs:.2f} s, {peak_theirs:,.0f} MB |",
        end=" ",
    )
    print(f"{time_theirs / time_ours:.2f} |", flush=True)


def targets():
    print("| Case | calibreport | Reference | Reference ÷ calibreport |\n|---|---:|---:|---:|")
    for rows in (10_000, 1_000_000, 10_000_000):
        compare(
            f"Audit, {rows:,} CSV rows",
            audit(log(rows)),
            [BASELINE / "by_hand.sh", log(rows), "out"],
        )
    compare(
        "Audit, 100 million Parquet rows, against 10 million",
        *(audit(log(10**n, "parquet")) for n in (8, 7)),
        3,
    )
    check = [CALIBREPORT, "check", log(10_000), "--by", "segment"]
    compare("`check`, 10,000 rows", check, [BASELINE / "by_hand.sh", log(10_000), "out"])
    compare("`--help`, against a bare interpreter", [CALIBREPORT, "--help"], [PYTHON, "-c", ""], 21)
    compare(
        "Importing the recorder, likewise",
        [PYTHON, "-c", "from calibreport import Recorder"],
        [PYTHON, "-c", ""],
        21,
    )
    ours = [PYTHON, "-c", ARRAYS + "import calibreport; calibreport.audit(p, y)"]
    compare(
        "Two arrays of 1 million, against relplot",
        ours,
        [sys.executable, "-c", ARRAYS + "import relplot; relplot.rel_diagram(p, y)"],
        1,
    )


def inputs():
    print("| Input | Size | Time, memory | Ten times that | Growth |\n|---|---:|---:|---:|---:|")
    wanted = os.environ.get("ONLY", "")
    for name, (size, prepare) in CASES.items():
        if wanted in name:
            commands = [
                [CALIBREPORT, *prepare(WORK, n, log, CALIBREPORT)] for n in (size, size * 10)
            ]
            (small, small_peak), (large, large_peak) = (run(one, True) for one in commands)
            print(
                f"| {name} | {size:,} | {small:.1f} s, {small_peak:,.0f} MB "
                f"| {large:.1f} s, {large_peak:,.0f} MB |",
                end=" ",
            )
            print(f"{large / small:.1f}× |", flush=True)


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[4:] or ["targets", "inputs"]:
        {"targets": targets, "inputs": inputs}[part]()
