"""Runs the demo many times in a row into one folder: python benchmarks/endurance.py [RUNS].

Exits with 1 on any failure, stray message, leftover process or missing report.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

runs, seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 200, []
with tempfile.TemporaryDirectory() as reports:
    for number in range(runs):
        start = time.perf_counter()
        command = [sys.executable, "-m", "calibreport", "demo", "--out", reports]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        seconds.append(time.perf_counter() - start)
        if result.returncode or result.stderr:
            sys.exit(f"Run {number + 1} exited with {result.returncode}: {result.stderr}")
    listed = (Path(reports) / "index.html").read_text().count(">PDF<")
kernels = sum(
    "kernel_main.py" in " ".join(one.info["cmdline"] or [])
    for one in psutil.process_iter(["cmdline"])
)
print(
    f"{runs} runs, {listed} listed, {kernels} kernels left; "
    f"{min(seconds):.1f} s to {max(seconds):.1f} s each."
)
sys.exit(listed != runs or kernels > 0)
