"""The one definition of the options, and all that is made from it."""

import inspect
import json
import os
import pydoc
import shutil
import subprocess
import sys
from pathlib import Path

import generate_options
import jedi
import nbformat
import pytest
from support import ROOT, make_log, visible_text

import calibreport
from calibreport import InputError, Parameters, Report, audit
from calibreport.archive.folders import open_folder
from calibreport.cli.rerun import rerun_parameters
from calibreport.grades import Verdict
from calibreport.options.declaration import Group
from calibreport.options.parameters import OPTIONS, Repeats

OUTPUT_OPTIONS = {name for name, option in OPTIONS.items() if option.group is Group.OUTPUT}


def test_what_is_generated_is_up_to_date():
    for path, text in generate_options.generated().items():
        assert path.read_text(encoding="utf-8") == text, "Run python tools/generate_options.py"


def test_the_notebook_lists_every_parameter_with_its_default():
    cells = nbformat.read(ROOT / "notebooks" / "audit.ipynb", as_version=4).cells
    (cell,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", []))
    declared = {}
    exec(cell.source, {}, declared)
    assert declared == Parameters().to_dict() | {"saved_tally": None}


def test_help_shows_every_option():
    assert set(inspect.signature(audit).parameters) == {"data", "truth", "config", *OPTIONS}
    assert set(inspect.signature(calibreport.Audit.save).parameters) == {"self", *OUTPUT_OPTIONS}
    shown = " ".join(pydoc.plain(pydoc.render_doc(audit)).split())
    assert "Audit a log" in shown
    assert "bins : int, default 10 Number of buckets." in shown
    assert all(f" {name} : {option.parser.accepts}" in shown for name, option in OPTIONS.items())
    assert 'lang : str, default "en"' in pydoc.render_doc(calibreport.Audit.save)


@pytest.mark.parametrize(
    ("call", "expected"),
    [("audit('log.csv', ", {"config", *OPTIONS}), ("audit('log.csv').save(", OUTPUT_OPTIONS)],
)
def test_an_editor_completes_the_keywords(call, expected, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", Path("cache").absolute())
    script = jedi.Script(f"import calibreport\ncalibreport.{call}", project=jedi.Project(ROOT))
    offered = {completion.name for completion in script.complete()}
    assert {name[:-1] for name in offered if name.endswith("=")} == expected


@pytest.mark.typing
def test_a_type_checker_flags_wrong_keywords_and_types():
    lines = [
        "import pathlib, numpy, polars, calibreport",
        "result = calibreport.audit('log.csv', threshold=0.9, by=['a'], scale='log', id='n')",
        "calibreport.audit([0.9], [None], id={'day': numpy.ones(1)}, time=polars.Series([1]))",
        "folder: pathlib.Path = result.save('out', lang='es', format=['pdf']).folder",
        "calibreport.audit('log.csv', treshold=0.9)  # wrong",
        "calibreport.audit('log.csv', threshold='high')  # wrong",
        "calibreport.audit('log.csv', repeats='drop')  # wrong",
        "result.save(threshold=0.9)  # wrong",
        "result.save(title=3)  # wrong",
    ]
    Path("script.py").write_text("\n".join(lines))
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", "script.py"],
        env=os.environ | {"MYPYPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    errors = [line for line in checked.stdout.splitlines() if ": error:" in line]
    flagged = [lines[int(error.split(":")[1]) - 1] for error in errors]
    assert flagged == [line for line in lines if line.endswith("# wrong")], checked.stdout


def test_a_default_in_the_signature_does_not_override_the_settings(log):
    Path("settings.toml").write_text("bins = 4")
    assert len(audit(log, config="settings.toml").buckets) == 4


@pytest.mark.parametrize(
    ("name", "given", "parsed", "stored"),
    [
        ("id", "ticket", ("ticket",), ["ticket"]),
        ("id", ["ticket", "day"], ("ticket", "day"), ["ticket", "day"]),
        ("id", "", (), []),
        ("label_id", "ticket", ("ticket",), ["ticket"]),
        ("sheet", 2026, ("2026",), ["2026"]),
        ("label_sheet", ("a", "b"), ("a", "b"), ["a", "b"]),
        ("repeats", "Merge", Repeats.MERGE, "merge"),
        ("fail_on", "misleading", Verdict.MISLEADING, "misleading"),
        ("positive", "OK", "OK", "OK"),
        ("positive", 0, "0", "0"),
        ("positive", False, "false", "false"),
        ("scale", "LOG", "log", "log"),
        ("scale", "100", 100.0, 100.0),
        ("timezone", "europe/madrid", "Europe/Madrid", "Europe/Madrid"),
    ],
)
def test_values_are_parsed_and_stored(name, given, parsed, stored):
    parameters = Parameters.of({name: given})
    assert repr(getattr(parameters, name)) == repr(parsed)
    assert repr(parameters.to_dict()[name]) == repr(stored)
    assert vars(Parameters.of(parameters.to_dict())) == vars(parameters)


def test_an_id_beside_two_arrays_is_one_array_or_several():
    stated, right = [0.9, 0.8], [1, 0]
    assert audit(stated, right, id=["a", "b"]).parameters.id == ("id",)
    several = audit(stated, right, id={"ticket": ["a", "b"], "day": [1, 1]})
    assert (several.parameters.id, several.rows.labelled) == (("ticket", "day"), 2)
    with pytest.raises(InputError, match="both named 'confidence'"):
        audit(stated, right, id={"confidence": ["a", "b"]})


def store_with(**parameters):
    folder = Path(shutil.copytree(ROOT / "tests" / "format-1", "reports/kept"))
    record = json.loads((folder / "parameters.json").read_bytes())
    record["parameters"] |= parameters
    (folder / "parameters.json").write_text(json.dumps(record))
    return folder


def test_a_stored_single_id_is_no_difference_in_a_rerun():
    make_log().write_csv("log.csv")
    folder = store_with(log=[str(Path("log.csv").absolute())], id="id", label_id="id", sheet="")
    again = audit(**rerun_parameters(str(folder), {}, {"id": "id"}).chosen())
    assert "The parameters are the same." in visible_text(Report(again).masthead().html)


def test_a_folder_opens_even_with_options_that_are_now_refused():
    stored = open_folder(store_with(timezone="localtime", of_a_later_release=1))
    assert (stored.parameters["timezone"], stored.name) == ("localtime", "kept")
