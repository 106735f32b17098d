"""`--at`, on made-up histories that begin at 03:12:00 UTC."""

import json
import shlex

import pytest

from harness.history import SECOND, START_NS, History
from harness.profctl import profctl

DAY = "2026-03-01"


def ask(path, *arguments, **options):
    return profctl("--dir", path, *arguments, **options)


def slots_at(path, moment):
    answer = ask(path, "timeline", "--at", moment, "--format=json")
    return [row["slot"] for row in json.loads(answer.stdout)]


@pytest.fixture(scope="module")
def bursts(tmp_path_factory):
    """Three minutes with two bursts, an hour's gap, and ten slots that start 600.4 ms late."""
    h = History()
    h.thread("app")
    for n in range(190):
        if n == 180:
            h.next_start_ns += 3600 * SECOND + 600_400_000
        h.slot()
        h.samples(h.stack("main", "serve"), range(0, 200, 10))
        if 20 <= n < 26 or 100 <= n < 130:
            h.samples(h.stack("main", "compact" if n < 100 else "reindex"), range(200, 900, 10))
    return h.write(tmp_path_factory.mktemp("moments") / "app.profd")


def test_a_moment_is_as_long_as_its_last_digit(bursts):
    for moment in ["03:12:07", "03:12:07.999", "03:12:07,5"]:
        assert slots_at(bursts, f"{DAY} {moment} UTC") == [7]
    assert slots_at(bursts, f"@{START_NS // SECOND + 7}") == [7]
    assert slots_at(bursts, f"{DAY} 03:13 UTC") == list(range(60, 120))
    assert slots_at(bursts, f"{DAY} 4:13am +01:00") == list(range(60, 120))
    assert slots_at(bursts, f"{DAY} UTC") == list(range(190))
    assert slots_at(bursts, "now") == [189]


def test_the_time_that_a_timeline_prints_names_its_slot(bursts):
    assert slots_at(bursts, f"{DAY} 04:15:00 UTC") == [180]
    assert slots_at(bursts, f"{DAY} 04:15:01.600 UTC") == [181]
    for row in json.loads(ask(bursts, "timeline", "--slots=179-181", "--format=json").stdout):
        assert slots_at(bursts, row["start"]) == [row["slot"]]


@pytest.mark.parametrize("command", ["dump", "explain"])
def test_a_moment_in_a_gap_names_the_nearest_slots(bursts, command):
    error = ask(bursts, command, "--at", f"{DAY} 03:25 UTC", status=1).stderr
    assert "slot 179, which ended 10 min 0 s earlier, and slot 180, which began 50 min" in error
    error = ask(bursts, command, "--at", f"{DAY} 03:11:30 UTC", status=1).stderr
    assert "The nearest is slot 0, which began 30" in error


def test_a_moment_is_a_whole_range(bursts):
    for other in ["--until=now", "--since=-1h", "--last=1m", "--slots=3"]:
        assert "not both" in ask(bursts, "dump", "--at=03:12", other, status=2).stderr
    assert "--at takes a time" in ask(bursts, "dump", "--at=teatime", status=2).stderr


def test_explain_reports_what_was_at_the_moment_whole_and_nothing_else(bursts):
    def found(moment):
        answer = ask(bursts, "explain", "--at", f"{DAY} {moment} UTC", "--format=json")
        return [(r["function"], r["first_slot"], r["last_slot"]) for r in json.loads(answer.stdout)]

    assert found("03:12:22") == found("03:12:28") == found("03:12") == [("compact", 20, 25)]
    assert found("03:13:55") == found("03:14") == [("reindex", 100, 129)]
    assert found("03:12:50") == []

    text = ask(bursts, "explain", "--at", f"{DAY} 03:12:50 UTC").stdout
    assert "Nothing stands out at that time" in text and "nearest unusual slot is 25" in text
    (command,) = (line for line in text.splitlines() if line.startswith("  profctl "))
    assert "compact" in profctl(*shlex.split(command)[1:]).stdout


def test_a_moment_is_pinned(recording):
    recording.wait_slot("app", 2)
    start = recording.timeline("app")[1]["start"]
    assert "Pinned slot 1 of app" in recording.ctl("pin", "--at", start).stdout
