"""Which stored audits become history, what a re-run is to its original, and the exported site."""

import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import ROOT, audited, make_log, refusal, report_folders, run, visible_text

from calibreport import InputError, Report, audit
from calibreport.archive.folders import Standing, open_folder
from calibreport.archive.recording import record_files
from calibreport.archive.reruns import standing_of
from calibreport.archive.writing import add_folder
from calibreport.cli.init import start_project
from calibreport.cli.rerun import rerun_parameters
from calibreport.options.config import read_config
from calibreport.options.parameters import anchored
from calibreport.report.answer import stored_answer
from calibreport.report.index import rebuild_index

LABELLED = make_log(600, 1, start="2026-11-01", days=30)
# A third of November's labels are still to come.
_so_far = pl.when(pl.int_range(600) % 3 > 0).then("correct")
NOVEMBER = LABELLED.with_columns(correct=_so_far, other=~_so_far)
DECEMBER = make_log(600, 2, start="2026-12-01", days=31)


def saved(log, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    log.write_csv(path)
    return path


def store(data=None, **options):
    """Files an audit as a run would, but with stand-ins for its documents, which take seconds."""
    options = anchored({"out": "reports"} | options, Path.cwd())
    result = audit(data, **options)
    about = {"audit": result.to_dict(), "date": "2027-01-03", "markdown": ""}
    about["answer"] = vars(stored_answer(result))
    documents = {"html": "report.html", "pdf": "report.pdf"}
    files = record_files(about, result.parameters.chosen(), documents)
    files |= dict.fromkeys(documents.values(), b"")
    Path(options["out"]).mkdir(exist_ok=True)
    return add_folder(Path(options["out"]), f"{result.name}_{result.period}_run", files)


def rerun(folder, *logs, **flags):
    return store(**rerun_parameters(str(folder), {}, {"log": list(logs), **flags}).chosen())


def edit(folder, change):
    record = json.loads((folder / "parameters.json").read_bytes())
    change(record)
    (folder / "parameters.json").write_text(json.dumps(record))
    return folder


def as_first_release(folder, **fields):
    """Version 0.1.0 recorded no standing, and had another rule for default names."""
    return edit(folder, lambda record: (record.pop("standing"), record.update(fields)))


def by_each_release(*folders):
    """A loop's body sees the folders as they are, and then as version 0.1.0 wrote them."""
    yield False
    for folder in folders:
        as_first_release(folder)
    yield True


def standing(folder):
    return standing_of(open_folder(folder))


def accuracy_in(folder):
    return open_folder(folder).audit["accuracy"]


def last_month(log="tickets-2026-12.csv", **options):
    """November's accuracy as December's audit has it, or None."""
    periods = audit(saved(DECEMBER, log), month="2026-12", **options).periods
    return periods[0].accuracy if len(periods) == 2 else None


def trend():
    page = rebuild_index(Path("reports"), None, None).read_text(encoding="utf-8")
    return re.findall(r"month by month: ([^\"]*)", page)


@pytest.fixture
def november():
    return store(log=saved(NOVEMBER, "tickets-2026-11.csv"), month="2026-11")


@pytest.fixture
def late_labels():
    return saved(LABELLED.select("id", "correct"), "late.csv")


def test_history_comes_from_earlier_comparable_audits():
    for seed, month in enumerate(("2026-10", "2026-11", "2026-12")):
        make_log(3_000, seed, 0.15 * (seed == 2), f"{month}-01", 30).write_csv(
            f"tickets-{month}.csv"
        )
    for month in ("2026-10", "2026-11"):
        store(log=f"tickets-{month}.csv", month=month)
    written = audited("audit", "tickets-2026-12.csv", "--month", "2026-12", "--format", "html")
    assert [(one["period"], one["source"]) for one in written.json["periods"]] == [
        ("2026-10", "audit"),
        ("2026-11", "audit"),
        ("2026-12", "log"),
    ]
    assert "What changed since November 2026? The gap between stated and real grew" in written.text
    assert "month by month" in Path("reports/index.html").read_text()

    stored = audit("tickets-2026-12.csv", month="2026-12", threshold=0.9)
    direct = audit("tickets-*.csv", month="2026-12", threshold=0.9, out="none")
    assert stored.comparison == direct.comparison
    assert [one.period for one in audit("tickets-2026-11.csv", month="2026-11").periods] == [
        "2026-10",
        "2026-11",
    ]
    for difference in ({"bins": 5}, {"name": "other"}, {"where": "queue=billing"}):
        assert audit("tickets-2026-12.csv", month="2026-12", **difference).comparison is None


def test_a_folder_of_format_1_still_opens():
    folder = shutil.copytree(ROOT / "tests" / "format-1", "reports/kept")
    make_log(start="2026-12-01", days=31).write_csv("log.csv")
    assert audit("log.csv", name="kept", month="2026-12").comparison.before == "2026-11"
    assert audited("rerun", folder, "log.csv", "--month", "2026-12").json["name"] == "kept"
    assert "November 2026" in Path("reports/index.html").read_text()


def test_the_command_keeps_a_what_if_out_and_takes_the_pattern_again(november):
    rerun(november, correct="other")
    what_if = audited("rerun", *report_folders(), "--correct", "other", "--format", "html")
    assert open_folder(what_if.folder).parameters["rerun_of"] == str(november)
    assert last_month() == accuracy_in(november) != what_if.json["accuracy"]
    assert visible_text(Path("reports/index.html").read_text()).count("what-if") == 2


@pytest.mark.parametrize(
    "change",
    [
        {"correct": "other"},
        {"log": ["another.csv"]},
        {"where": "queue=billing"},
        {"threshold": 0.9},
        {"by": "queue"},
        {"ece_limits": "0.1,0.2,0.3"},
        {"date_format": "ymd"},
        {"repeats": "keep"},
    ],
    ids=str,
)
def test_a_what_if_and_its_reruns_enter_neither_history_nor_the_trend(november, change):
    store(log=saved(DECEMBER, "tickets-2026-12.csv"), month="2026-12")
    before = trend()
    saved(NOVEMBER.with_columns(correct="other"), "another.csv")
    what_if = rerun(november, **change)
    again = rerun(what_if, title="Again")
    for _ in by_each_release(november, what_if, again):
        assert standing(what_if) is standing(again) is Standing.WHAT_IF
        assert open_folder(again).name == "tickets"
        assert last_month() == accuracy_in(november)
        assert trend() == before != []


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"lang": "es", "title": "Otra"},
        {"fail_on": "misleading", "min_labelled": 0.5, "max_rejected": 0.1},
        {"id": "id", "confidence": "confidence", "threshold": 0.85},
        {"log": ["copy/of-the-same.csv"]},
    ],
    ids=str,
)
def test_late_labels_replace_their_month(november, late_labels, change):
    saved(NOVEMBER, "copy/of-the-same.csv")
    replacement = rerun(november, labels=late_labels, **change)
    for _ in by_each_release(november, replacement):
        assert standing(replacement) is Standing.REPLACEMENT
        assert last_month() == accuracy_in(replacement) != accuracy_in(november)


def test_a_log_may_grow_or_gain_labels_but_not_be_overwritten():
    path = saved(NOVEMBER.head(500), "tickets.csv")
    first = store(log=path, month="2026-11")

    def standing_with(log):
        saved(log, path)
        return standing(rerun(first))

    one_bad_label = pl.when(pl.int_range(500) == 3).then(pl.lit("tie")).otherwise("correct")
    labelled = LABELLED.head(500).cast({"correct": pl.String}).with_columns(correct=one_bad_label)
    assert standing_with(labelled) is Standing.REPLACEMENT
    assert standing_with(pl.concat([LABELLED, DECEMBER])) is Standing.REPLACEMENT
    next_export = pl.concat([LABELLED.tail(40), DECEMBER])
    assert standing_with(next_export) is Standing.WHAT_IF
    assert standing_with(NOVEMBER.with_columns(pl.col("confidence") ** 3)) is Standing.WHAT_IF
    assert last_month() == pytest.approx(LABELLED["correct"].mean())


def test_a_fresh_audit_always_counts(november):
    fresh = store(log="tickets-2026-11.csv", month="2026-11", correct="other")
    assert last_month() == accuracy_in(fresh) != accuracy_in(november)


def test_a_rerun_with_a_name_files_the_month_under_it(november):
    store(log=saved(DECEMBER, "tickets-2026-12.csv"), month="2026-12")
    again = rerun(store(log="tickets-2026-11.csv", month="2026-11"), title="Again")
    rerun(again, name="aside", threshold=0.9)
    assert last_month() == accuracy_in(november)
    assert trend() != []

    renamed = rerun(again, name="support")
    assert last_month(name="support") == accuracy_in(november)
    assert last_month() is None
    assert trend() == []

    rerun(renamed, name="tickets")
    assert last_month() == accuracy_in(november)
    assert last_month(name="support") is None


@pytest.mark.parametrize("month", [None, "2026-12"])
def test_a_log_that_lost_its_earlier_months_replaces_nothing(month):
    path = saved(pl.concat([LABELLED.head(100), DECEMBER]), "tickets.csv")
    first = store(log=path, month=month)
    assert standing(rerun(first)) is Standing.REPLACEMENT
    saved(pl.concat([DECEMBER, make_log(2_000, 3, start="2027-01-01", days=31)]), path)
    assert standing(rerun(first)) is Standing.WHAT_IF


def test_a_partition_has_its_own_history_under_a_name_without_its_value():
    acme = store(log=saved(NOVEMBER, "tickets/customer=acme/2026-11.csv"), month="2026-11")
    rerun(rerun(acme, saved(NOVEMBER, "copy.csv")))
    assert last_month("tickets/customer=acme/2026-12.csv") == accuracy_in(acme)
    assert last_month("tickets/customer=other/2026-12.csv") is last_month() is None
    december = store(log="tickets/customer=acme/2026-12.csv", month="2026-12")
    assert open_folder(rerun(december, "tickets-2026-12.csv")).audit["comparison"]
    assert len(trend()) == 1
    page = Path("reports/index.html").read_text(encoding="utf-8")
    assert "tickets · one value of customer" in page
    assert "acme" not in page


def test_the_index_quotes_only_the_filters_of_large_groups(capsys):
    number = pl.int_range(600)
    agent = pl.when(number < 9).then(pl.lit("few")).otherwise(pl.format("many{}", number % 2))
    log = saved(NOVEMBER.with_columns(agent=agent), "tickets.csv")
    folders = [
        store(log=log, where="agent=few"),
        store(log=log, where="agent=many0"),
        store(log=log, where=["agent=few", "agent=many1"], by="agent"),
    ]
    for by_first_release in by_each_release(*folders):
        page = rebuild_index(Path("reports"), None, Path("site")).read_text(encoding="utf-8")
        filters = re.findall(r'"note">(agent=.*?)<', page)
        assert sorted(filters) == ["agent=many0", "agent=…", "agent=…, agent=many1"]
        assert ("made by version 0.1.0" in capsys.readouterr().err) is by_first_release


def test_summary_md_gives_the_filters_and_what_a_rerun_is(november):
    def summary(**flags):
        parameters = rerun_parameters(str(november), {}, flags)
        return Report(audit(**parameters.chosen())).markdown()

    assert "This repeats the audit of" in summary()
    assert "what-if" not in summary()
    what_if = summary(where="queue=billing")
    assert "\n\nOnly these decisions: queue “billing”.\n\nThis repeats" in what_if
    assert "It is a what-if" in what_if
    assert "filter is queue=billing (it was unset).\n\n" in what_if


def test_init_does_not_link_every_log_under_one_name():
    start_project(Path("calibreport.toml"), {"log": saved(NOVEMBER, "a/log.csv")}, own_report=False)
    settings = read_config(Path("calibreport.toml"))
    first = store(**settings, month="2026-11")
    del settings["log"]
    assert last_month("b/log.csv", **settings) is None
    assert last_month("a/log.csv", **settings) == accuracy_in(first)


def test_a_recorded_standing_outlasts_the_original(november, late_labels):
    replacement, what_if = rerun(november, labels=late_labels), rerun(november, correct="other")
    shutil.rmtree(november)
    assert last_month() == accuracy_in(replacement) != accuracy_in(what_if)


def test_an_old_rerun_is_judged_only_beside_its_own_original(november, late_labels):
    replacement = as_first_release(rerun(november, labels=late_labels))
    expected = accuracy_in(replacement)
    Path("reports").rename("moved")
    assert last_month(out="moved") == expected

    shutil.rmtree(Path("moved", november.name))
    assert last_month(out="moved") is None
    # A new folder of the same name is not its original, and a re-run of it is as doubtful.
    assert store(log="tickets-2026-11.csv", month="2026-11", out="moved").name == november.name
    orphan = Path("moved", replacement.name)
    assert standing(orphan) is standing(rerun(orphan)) is Standing.UNKNOWN


def test_an_old_default_name_is_found_by_the_stored_log(late_labels):
    log = saved(NOVEMBER, "tickets_Nov2026.csv")
    old = as_first_release(store(log=log, month="2026-11"), name="tickets_Nov2026")
    assert last_month("tickets_Dec2026.csv") == accuracy_in(old)

    # Given the log again, 0.1.0 stored that name among the parameters.
    pinned = as_first_release(rerun(old, log, labels=late_labels, name="tickets_Nov2026"))
    assert last_month("tickets_Dec2026.csv") == accuracy_in(pinned) != accuracy_in(old)
    assert open_folder(rerun(pinned)).name == "tickets"
    store(log="tickets_Dec2026.csv", month="2026-12")
    assert len(trend()) == 1


@pytest.mark.parametrize("by_first_release", [False, True])
@pytest.mark.parametrize(("first", "second"), [("2026-11", "2026-12"), ("log", "log")])
def test_two_folders_are_two_systems(first, second, by_first_release):
    fraud = store(log=saved(NOVEMBER, f"fraud/{first}.csv"), month="2026-11")
    if by_first_release:
        as_first_release(fraud, name="log" if first == "log" else "audit")
    assert last_month(f"spam/{second}.csv") is None
    assert last_month(f"fraud/{second}.csv") == accuracy_in(fraud)
    store(log=f"spam/{second}.csv", month="2026-12")
    assert trend() == []


def test_unnamed_data_has_no_history_and_gives_none():
    unnamed = store(NOVEMBER, month="2026-11")
    assert audit(DECEMBER, month="2026-12").comparison is None
    assert last_month("audit.csv") is last_month(name="audit") is None
    store(DECEMBER, month="2026-12")
    assert trend() == []
    assert standing(rerun(unnamed, saved(NOVEMBER, "guess.csv"))) is Standing.WHAT_IF

    store(log=saved(NOVEMBER, "audit.csv"), month="2026-11")
    assert audit(DECEMBER, month="2026-12").comparison is None
    assert audit(DECEMBER, month="2026-12", name="audit").comparison.before == "2026-11"


def test_the_synthetic_log_is_nobody_s_history():
    store(synthetic=True, name="tickets", month="2026-11")
    assert last_month() is None


@pytest.mark.parametrize(
    ("then", "now", "comparable"),
    [
        ({"positive": "TRUE"}, {"positive": True}, True),
        ({"positive": "false"}, {"positive": "true"}, False),
        ({"positive": "false"}, {}, False),
        ({}, {"repeats": "merge"}, True),
        ({"repeats": "keep"}, {"repeats": "merge"}, False),
        ({"scale": "log"}, {}, False),
        (
            {"where": ["queue=billing", "queue=refunds"]},
            {"where": ["queue=refunds", "queue=billing"]},
            True,
        ),
    ],
    ids=str,
)
def test_options_that_must_agree(november, then, now, comparable):
    edit(november, lambda record: record["parameters"].update(then))
    assert (last_month(**now) is not None) is comparable


def test_a_pattern_means_the_audit_that_history_uses(november, late_labels):
    def chosen(*words):
        return Path(rerun_parameters(str(words[0]), {}, {"log": [*map(str, words[1:])]}).rerun_of)

    rerun(november, threshold=0.9)
    assert chosen(*report_folders()) == chosen("reports/tickets_*") == november
    replacement = rerun(november, labels=late_labels)
    assert chosen(*report_folders(), "tickets-2026-11.csv") == replacement
    store(log=saved(DECEMBER, "tickets-2026-12.csv"), month="2026-12")
    with pytest.raises(InputError, match="different audits"):
        chosen(*report_folders())


def site_files():
    return {path.relative_to("site").as_posix() for path in Path("site").rglob("*")}


def test_export_holds_only_what_is_safe_to_publish(demo):
    assert run("index", demo.folder.parent, "--export", "site").returncode == 0
    stem = f"{demo.folder.name}/demo_2026-12_confidence-audit"
    copies = {f"{stem}.html", f"{stem}.pdf", f"{demo.folder.name}/recalibration.json"}
    assert site_files() == {"index.html", demo.folder.name, *copies}
    assert f'href="{stem}.pdf"' in Path("site/index.html").read_text()
    assert "separate folder" in refusal("index", demo.folder.parent, "--export", demo.folder.parent)


def test_a_deleted_report_leaves_the_site_and_nothing_else_does(november):
    gone, annotated = (store(NOVEMBER, name=name) for name in ("España 1", "annotated"))
    rebuild_index(Path("reports"), None, Path("site"))
    Path("site/old_2026-10_run").mkdir()
    own = {"CNAME", "about.html", "old_2026-10_run/report.html", f"{annotated.name}/notes.pdf"}
    for name in own:
        Path("site", name).write_text("mine")
    shutil.rmtree(gone)
    shutil.rmtree(annotated)
    (november / "report.pdf").unlink()
    rebuild_index(Path("reports"), None, Path("site"))
    folders = {november.name, annotated.name, "old_2026-10_run"}
    assert site_files() == own | folders | {"index.html", f"{november.name}/report.html"}


def test_an_export_removes_nothing_outside_the_site_or_among_reports(november):
    index = rebuild_index(Path("reports"), None, Path("site"))
    Path("mine.html").write_text("mine")
    index.write_text(index.read_text() + '<a href="../mine.html">')
    rebuild_index(Path("reports"), None, Path("site"))
    assert Path("mine.html").exists()

    store(NOVEMBER, out="others")
    with pytest.raises(InputError, match="separate folder"):
        rebuild_index(Path("others"), None, Path("reports"))
    assert (november / "report.html").exists()
