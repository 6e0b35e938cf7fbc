"""What the tests share: synthetic logs, direct computations, and ways to run the command."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import nbformat
import numpy as np
import polars as pl
import pypdf
import pytest

from calibreport.cli import commands
from calibreport.cli.arguments import parse_arguments

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "calibreport"]
SECTIONS = (
    *("masthead", "summary", "calibration", "routing", "changes", "causes", "segments", "classes"),
    *("labels", "remedy", "findings", "appendix", "provenance"),
)
posix_only = pytest.mark.skipif(
    os.name != "posix", reason="uses POSIX signals, limits or permissions"
)


def real_log(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public log {name} is not beside this checkout")
    return path


def make_log(rows=600, seed=0, overconfidence=0.0, start="2026-11-01", days=61):
    random = np.random.default_rng(seed)
    confidence = random.beta(5, 1.3, rows).round(3)
    seconds = np.sort(random.integers(0, days * 86_400, rows)).astype("timedelta64[s]")
    return pl.DataFrame(
        {
            "id": [f"{seed}{number:06}" for number in range(rows)],
            "ts": np.datetime64(start, "ms") + seconds,
            "queue": random.choice(["billing", "España", "refunds"], rows),
            "confidence": confidence,
            "correct": random.random(rows) < confidence - overconfidence,
        }
    )


def groups(*specifications):
    """Two arrays from (confidence, right, wrong) or (confidence, right, wrong, pending)."""
    pairs = [
        (confidence, outcome)
        for confidence, *counts in specifications
        for outcome, count in zip((1, 0, np.nan), counts, strict=False)
        for _ in range(count)
    ]
    return tuple(np.array(pairs).T)


def direct_ece(confidence, correct, weight=1.0, bins=10):
    confidence, correct = np.asarray(confidence, float), np.asarray(correct, float)
    weight = np.broadcast_to(weight, confidence.shape)
    bucket = np.searchsorted(np.arange(1, bins) / bins, confidence.round(6))
    return np.abs(np.bincount(bucket, weight * (confidence - correct))).sum() / weight.sum()


def figures(audit):
    """Everything but where the data came from."""
    return {
        name: value for name, value in audit.to_dict().items() if name not in ("origin", "name")
    }


def codes(audit, *severities):
    return {
        finding.code
        for finding in audit.findings
        if not severities or finding.severity in severities
    }


def run(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )


def run_here(*words):
    """The command's exit status, without a process of its own. Bad input raises InputError."""
    arguments = parse_arguments([*map(str, words)])
    return getattr(commands, arguments.command)(arguments)


def refusal(*arguments):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


def report_folders(reports="reports"):
    return sorted(path for path in Path(reports).glob("*") if path.is_dir())


def notebook_with(*sources, path="own.ipynb"):
    notebook = nbformat.read(ROOT / "notebooks" / "audit.ipynb", as_version=4)
    notebook.cells[-2:-2] = [nbformat.v4.new_code_cell(source) for source in sources]
    nbformat.write(notebook, path)
    return path


class _VisibleText(HTMLParser):
    def __init__(self):
        super().__init__()
        self.parts = []

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.parts.append(data)


def visible_text(html):
    parser = _VisibleText()
    parser.feed(html)
    return " ".join(" ".join(parser.parts).split())


@dataclass
class Written:
    """A report folder, as the command's --json describes it."""

    json: dict

    @property
    def folder(self):
        return Path(self.json["files"]["folder"])

    @property
    def html(self):
        return Path(self.json["files"]["html"]).read_text(encoding="utf-8")

    @property
    def text(self):
        return visible_text(self.html)

    @property
    def pdf(self):
        return pypdf.PdfReader(self.json["files"]["pdf"])

    @property
    def pdf_pages(self):
        return [" ".join(page.extract_text().split()) for page in self.pdf.pages]


def audited(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert (result.returncode, result.stderr) == (0, "")
    return Written(json.loads(result.stdout))
