"""timeline and dump on real recordings, through the socket and with --dir."""

import re
import shutil
import subprocess
from datetime import datetime
from xml.etree import ElementTree

import pytest

from harness import BUILD
from harness.profctl import read_dir
from harness.results.folded import Folded
from harness.terminal import on_terminal
from harness.waiting import wait_until
from harness.workloads import build_workload


@pytest.fixture
def history(recording):
    """A daemon whose target "app" has a few slots, and gets no more."""
    recording.ctl("disable", "app")
    return recording


def colour_of(line):
    codes = {code for group in re.findall(r"\x1b\[([\d;]*)m", line) for code in group.split(";")}
    if "91" in codes or {"1", "31"} <= codes:
        return "bright red"
    names = {"35": "magenta", "33": "yellow", "32": "green", "1": "bright", "97": "bright"}
    return next((name for code, name in names.items() if code in codes), None)


def colour_for(percent):
    bands = [(90, "bright red"), (80, "magenta"), (70, "yellow"), (60, "bright")]
    return next(
        (name for least, name in bands if percent > least), "green" * (percent < 10) or None
    )


def test_the_timeline_is_coloured_by_load_and_only_on_a_terminal(profd, spawn):
    shell = spawn(
        "sh", "-c", 'read x; "$0" 1; "$0" 0.4 3; "$0" 0.2 20; sleep 600', build_workload("busy")
    )
    profd.ctl("enable", "app", "--pid", shell.pid)
    profd.wait_slot("app", 1)
    shell.go()
    profd.wait_more_samples("app", 140)
    profd.ctl("disable", "app")

    lines = {}
    for line in on_terminal(
        "--socket", profd.socket, "timeline", "app", "--slots", "0-"
    ).splitlines():
        if match := re.match(r"\s*(\d+)\s", re.sub(r"\x1b\[[\d;]*m", "", line)):
            lines[int(match[1])] = line
    slots = profd.timeline("app")
    assert list(lines) == [s["slot"] for s in slots]
    # Which loads occur depends on the machine. One that rounds onto a boundary proves nothing.
    clear = [
        s for s in slots if s["active_s"] and round(s["cpu_percent"]) not in (10, 60, 70, 80, 90)
    ]
    expected = [colour_for(s["cpu_percent"]) for s in clear]
    assert [colour_of(lines[s["slot"]]) for s in clear] == expected
    assert len(set(expected)) >= 2

    assert "\x1b" not in on_terminal("--socket", profd.socket, "timeline", "app", NO_COLOR="1")
    assert "\x1b" not in profd.ctl("timeline", "app").stdout


def test_the_timeline_follows_new_slots(recording, spawn, folder):
    later = recording.last_slot("app") + 4
    with (folder / "followed").open("w") as output:
        spawn(
            BUILD / "profctl", "--socket", recording.socket, "timeline", "--follow", stdout=output
        )

    def numbers():
        text = (folder / "followed").read_text()
        return [int(n) for n in re.findall(r"^ *(\d+) ", text, re.MULTILINE)]

    wait_until(lambda: later in numbers(), "a later slot to be printed")
    printed = numbers()
    assert printed == list(range(len(printed)))


def test_the_timeline_shows_pauses_and_gaps(recording):
    recording.ctl("pause", "app")
    recording.wait_more_slots("app", 4)
    recording.stop()
    recording.slot_files("app")[1].unlink()
    recording.start()
    text = recording.ctl("timeline", "app").stdout
    assert "paused" in text
    assert re.search("gap|not recorded", text)


def test_ranges_select_their_slots(history):
    slots = history.timeline("app")
    samples = [s["samples"] for s in slots]
    for text, wanted in [("1", samples[1:2]), ("1-2", samples[1:3]), ("1-", samples[1:])]:
        assert history.folded("app", slots=text).total == sum(wanted), text

    def total(*options):
        return Folded(history.ctl("dump", "--format", "folded", *options).stdout).total

    assert total() == total("--last", "5m") == total("--since", "10m ago") == sum(samples)
    assert datetime.fromisoformat(slots[2]["start"]).tzinfo
    assert sum(samples[2:]) <= total("--since", slots[2]["start"]) <= sum(samples[1:])
    assert total("--since", "10m ago", "--until", slots[1]["start"]) <= sum(samples[:2])


def test_a_range_that_is_reversed_or_missing_says_so(history):
    last = history.last_slot("app")
    backwards = history.ctl("dump", "--slots", "2-1", status=None)
    assert backwards.returncode != 0 and "reversed" in backwards.stderr
    assert str(last) in history.ctl("dump", "--slots", "900-999", status=1).stderr

    partly = history.ctl("dump", "--slots", "0-999", "--format", "folded")
    assert f"{last + 1}-999" in partly.stderr
    assert Folded(partly.stdout).total == history.samples("app")


def test_an_idle_range_has_no_samples(profd, spawn):
    profd.ctl("enable", "idle", "--pid", spawn(build_workload("busy"), 0).pid)
    profd.wait_slot("idle", 2)
    assert "No samples recorded." in profd.ctl("dump", "--slots", "2").stdout


def test_the_text_dump_and_the_flame_graph_name_the_hot_path(history, folder):
    text = history.ctl("dump").stdout
    assert str(history.samples("app")) in text.replace(",", "")
    assert re.search(r"(?is)hot path.*\bmain\b.*\bserve\b.*\bhot\b", text), text

    assert history.ctl("dump", "-o", folder / "flame.svg").stdout == ""
    titles = ElementTree.parse(folder / "flame.svg").iterfind(".//{*}title")
    assert {"main", "serve", "hot"} <= {title.text.split()[0] for title in titles}


def test_the_name_is_needed_once_two_targets_have_history(history, busy):
    history.ctl("enable", "second", "--pid", busy.pid)
    history.wait_slot("second", 0)
    done = history.ctl("dump", status=None)
    assert done.returncode != 0 and "app" in done.stderr and "second" in done.stderr


def test_a_copied_folder_reads_the_same_with_no_daemon_binary_or_privilege(
    profd, spawn, folder, unique_copy, as_stranger
):
    program = unique_copy(build_workload("busy"))
    busy = spawn(program, 0.5)
    profd.ctl("enable", "app", "--pid", busy.pid)
    busy.go().wait()
    live = profd.finish("app")
    profd.stop()
    assert read_dir(profd.root).counts == live.counts

    copy = shutil.copytree(profd.root / "profile-app", folder / "elsewhere")
    subprocess.run(["chmod", "-R", "a+rX", copy], check=True)
    shutil.rmtree(profd.root)
    program.unlink()
    copied = Folded(as_stranger("--dir", copy, "dump", "--format", "folded").stdout)
    assert copied.counts == live.counts
    assert copied.share("main", "serve", "hot") > 0.9


def test_a_damaged_slot_costs_only_itself(history):
    lost = history.timeline("app")[1]["samples"]
    damaged = history.slot_files("app")[1]
    damaged.write_bytes(damaged.read_bytes()[:40])
    done = history.ctl("dump", "--format", "folded")
    assert Folded(done.stdout).total == history.samples("app") - lost
    assert done.stderr != ""
