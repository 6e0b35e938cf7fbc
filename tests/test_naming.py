"""The name that links a log's months: its file's without the date, or else its folder's."""

from datetime import datetime, timedelta

import pytest

from calibreport import Parameters

DATE_SPELLINGS = (
    *("%Y-%m", "%Y%m", "%Y_%m_%d", "%Y.%m.%d", "%Y%m%d", "%m-%Y", "%m%Y", "%YM%m", "%G-W%V"),
    *("%d-%m-%Y", "%m-%d-%Y", "%d%m%Y", "%d.%m.%y", "%y-%m-%d", "%d-%m-%Y_%H-%M", "%Y年%m月"),
    *("%b%Y", "%B %Y", "%b-%y", "%Y-%b", "%d%b%Y", "%d %B %Y", "%B %d, %Y", "%Y-%B-%d", "%d-%b-%y"),
    *("%Y%m%dT%H%MZ", "%Y%m%d%H%M%S", "%Y-%m-%dT%H:%M:%S+01:00", "%Y-%m-%d at %H.%M.%S"),
    *("%Y-%m-%dT%H-%M-%S.%fZ", "%Y%m%d_%H%M%S_UTC", "%Y-%m-01_to_%Y-%m-%d", "(%b %Y)", "%Y"),
)


def series(*logs, **options):
    return Parameters.of({"log": logs, "out": "/srv/reports"}, options).series


@pytest.mark.parametrize("spelling", DATE_SPELLINGS)
def test_a_date_goes_wherever_it_stands_and_whichever_it_is(spelling):
    for step in range(26):
        date = (datetime(2025, 12, 30) + step * timedelta(days=17, minutes=437)).strftime(spelling)
        for name in ("tickets", "model-v2", "resnet110", "gpt-4o", "gpt-4"):
            for path in (f"{name}_{date}.csv", f"{date}-{name}.csv.gz", f"{name}/{date}.jsonl"):
                assert series(f"/srv/{path}").name == name, path


@pytest.mark.parametrize(
    "path",
    [
        "tickets_Nov2026.csv",
        "ticketsNov2026.csv",
        "tickets202611.csv",
        "tickets November 2026.xlsx",
        "tickets 5 Nov 2026.csv",
        "tickets_1st_November_2026.csv",
        "tickets_noviembre_2026",
        "tickets 3 de diciembre de 2026.csv",
        "tickets_dic2026.csv",
        "tickets-März-2026.csv",
        "tickets_november.csv",
        "tickets_Oct-Dec_2026.csv",
        "tickets_Q4_2026.csv",
        "tickets-2026-1.csv",
        "tickets-20261130T0600Z.csv.gz",
        "tickets-1796018400.jsonl",
        "tickets.jsonl.2026-11-30.gz",
        "tickets-*.csv",
        "tickets-2026-1?-*.csv",
        "tickets-20*",
        "tickets_*2026.csv",
        "tickets.*",
        "*/tickets.csv",
        "tickets/",
        "tickets/*.csv",
        "tickets/**/*.parquet",
        "tickets/2026/11.csv",
        "tickets/2026/11/30/part-1.csv",
        "tickets/november/2026-11-30.csv",
        "tickets/date=2026-11-01",
        "tickets/date=2026-11-01/part-0000.parquet",
        "tickets/year=2026/month=11/data_0.parquet",
        "tickets/ts=2026-11-01 00%3A00%3A00/000000_0",
        "tickets/queue=*/*.parquet",
        "tickets.parquet/part-00000-3f2a9c1e-77aa-4b1c-9d7e-0123456789ab-c000.snappy.parquet",
        "other/../tickets/2026-11.csv",
    ],
)
def test_other_ways_to_date_a_log(path):
    assert series(f"/srv/{path}").name == "tickets"


@pytest.mark.parametrize(
    "name",
    [
        *("model-v2", "resnet110", "gpt-4o", "gpt-4.1", "gpt-4-1106", "llama-3.1-70b", "ctx-2048"),
        *("top-2000", "imagenet2012", "cifar10-resnet110", "march_madness_in_game_men", "summary"),
        *("dec_tree", "test_set", "grammar2026", "shard-11", "store-123456", "model-2611", "17"),
    ],
)
def test_what_is_no_date_stays(name):
    assert series(f"/srv/{name}.csv").name == name
    assert series(f"/srv/{name}-2026-11.csv").name == name


def test_the_audited_month_settles_a_doubtful_date():
    for file in ("november_tickets.csv", "tickets_2611.csv", "tickets_11-26.csv"):
        assert series(file, month="2026-11").name == "tickets"
        assert series(file, month="2026-10").name == file.removesuffix(".csv")


def test_a_relative_path_takes_the_working_folder_s_name(tmp_path):
    assert series("2026-11.csv").name == series(".").name == tmp_path.name


def test_a_hive_key_that_all_files_share_tells_series_apart_but_is_not_in_the_name():
    a, b = (f"/srv/tickets/queue={queue}/date=2026-11-01/part-0.parquet" for queue in "ab")
    assert series(a).name == series(a, b).name == "tickets"
    assert series(a).matches(series(a.replace("11-01", "12-01")))
    assert not series(a).matches(series(b))
    assert not series(a).matches(series(a, b))


@pytest.mark.parametrize(
    "period", ["2026-{}", "2026{}", "2026-{}-30", "2026{}30T0600Z", "2026-{0}-01_2026-{0}-30", "*"]
)
@pytest.mark.parametrize(
    "layout", ["{0}_{1}.csv", "{1}_{0}.csv", "{0}/{1}.csv", "t/key={0}/{1}.csv", "{0}_{1} (2).csv"]
)
@pytest.mark.parametrize(
    "systems",
    [
        ("gpt-4o-2024-08-06", "gpt-4o-2024-11-20"),
        ("gpt-4o-2026-08-06", "gpt-4o-2026-09-20"),
        ("sonnet-20240620", "sonnet-20241022"),
        ("store_2011", "store_2012"),
        ("store_2031", "store_2032"),
    ],
    ids=str,
)
def test_only_the_period_s_date_goes(systems, layout, period):
    def of(system, month):
        return series("/srv/" + layout.format(system, period.format(month)), month=f"2026-{month}")

    one, other = systems
    assert of(one, 10).matches(of(one, 11))
    assert not of(one, 10).matches(of(other, 11))


@pytest.mark.parametrize("month", [None, "2026-11"])
@pytest.mark.parametrize("name", ["gpt-4o-2024-08-06", "store_2011", "store_2031"])
def test_another_date_stays_whole(name, month):
    for file in (f"{name}_2026-11.csv", f"{name}-2026-11.csv", f"Nov2026_{name}.csv"):
        assert series(file, month=month).name == name


@pytest.mark.parametrize(
    "logs",
    [
        ["tickets_2026-11 (1).csv"],
        ["tickets_2026-11(12).csv.gz"],
        ["tickets_2026-11 - Copy.csv"],
        ["tickets_2026-12-03.csv"],
        ["tickets_2026.csv"],
        ["tickets_2026-Q4.csv"],
        ["tickets_Oct-Dec_2026.csv"],
        ["tickets_30112026.csv"],
        ["tickets_20112026.csv"],
        ["tickets_1796018400.csv"],
        ["tickets_2026-10-01_to_2026-12-31.csv"],
        ["tickets_2024-01.csv", "tickets_2026-11.csv"],
    ],
    ids=str,
)
def test_a_log_that_may_hold_the_month_loses_its_date(logs):
    assert series(*logs, month="2026-11").name == "tickets"


@pytest.mark.parametrize("spelling", DATE_SPELLINGS)
def test_the_audited_month_goes_in_any_spelling(spelling):
    for step in range(26):
        day = datetime(2026, 1, 2) + step * timedelta(days=17, minutes=437)
        assert series(f"tickets_{day:{spelling}}.csv", month=f"{day:%Y-%m}").name == "tickets", day


@pytest.mark.parametrize("logs", [[], ["-"], ["/dev/stdin"], ["/dev/fd/63"], ["/proc/self/fd/11"]])
def test_a_dataframe_or_a_pipe_has_no_series_unless_it_is_named(logs):
    assert series(*logs) is None
    assert Parameters.of({"log": logs}).audit_name == "audit"
    assert series(*logs, name="fraud").name == "fraud"


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("inbox/Support Tickets Nov 2026.csv", "archive/support_tickets-2026-12.csv", True),
        ("fraud/2026-11.csv", "spam/2026-12.csv", False),
        ("fraud/log.csv", "spam/log.csv", False),
        ("fraud/decision_log.csv", "spam/decision_log.csv", False),
        ("fraud/events.csv", "spam/events.csv", False),
        ("fraud/daily/log.csv", "fraud/weekly/log.csv", False),
        ("fraud/logs/2026-11.csv", "spam/logs/2026-12.csv", False),
        ("fraud/2026-11/log.csv", "fraud/2026-12/log.csv", True),
        ("fraud/log.csv", "backup/fraud/exports/log.csv", True),
        ("models/1/2026-11.csv", "models/2/2026-12.csv", False),
        ("gpt-4.1.csv", "gpt-41.csv", False),
    ],
)
def test_which_logs_are_one_series(one, other, expected):
    assert series(f"/srv/{one}").matches(series(f"/srv/{other}")) is expected


def test_a_commonplace_name_survives_a_move():
    before = series("/build/17/log.csv", out="/build/17/reports")
    assert before.matches(series("/build/18/log.csv", out="/build/18/reports"))
    assert before.matches(series("/build/17/log.csv", out="/elsewhere"))
    assert before.matches(series("/elsewhere/log.csv", name="log"))
