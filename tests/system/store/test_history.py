"""Packs, pins and the retention of symbol files, with a real daemon."""

import json
import shutil

import pytest

from harness.profctl import profctl
from harness.results.stored import pack_root, packs
from harness.waiting import wait_until
from harness.workloads import build_workload

pytestmark = pytest.mark.daemon_build("tsan")
QUICK = {"slot_duration": "100ms", "pack_after": "200ms"}
ROOMY = {"min_free": "1MiB"}
EXPORTS = "text folded svg html dot tsv pprof speedscope firefox pstats llvm"
QUESTIONS = [
    *(["dump", "--format", name] for name in EXPORTS.split()),
    ["dump", "--format", "json", "--samples"],
    ["dump", "--by", "thread", "--no-kernel"],
    ["dump", "--measure", "wall"],
    ["timeline", "--format", "json"],
    ["waits"],
    ["callers", "--function", "__libc_start_main"],
    ["diff", "--baseline", "0-2"],
    *([name] for name in ("functions", "lines", "hotpath", "threads", "explain", "save")),
]


def answers(root, output, *selection):
    """Of every command: what it writes, and what it says."""
    found = {}
    for question in QUESTIONS:
        done = profctl("--dir", root, *question, *selection, "-o", output)
        found[" ".join(question)] = (output.read_bytes(), done.stdout, done.stderr)
    return found


def test_every_answer_is_the_same_after_packing(daemon, spawn, folder):
    daemon.start(slot_duration="100ms", pack_after="never")
    # Two programs in turn, so that a pack has an object and stacks that a range of it lacks.
    programs = build_workload("split", "-g"), build_workload("many_stacks", "-g")
    shell = spawn("sh", "-c", 'read x; "$0" 0.6; "$1" 0.4', *programs)
    daemon.ctl("enable", "app", "--pid", shell.pid, "--frequency", 499, "--wall")
    shell.go().wait()
    daemon.ctl("disable", "app")
    busy = [slot for slot in daemon.timeline("app") if slot["samples"] > 5]
    daemon.stop()

    selections = [
        ["--slots", f"{busy[0]['slot']}-{busy[2]['slot']}"],
        ["--since", busy[2]["start"], "--until", busy[-2]["start"]],
    ]
    before = [answers(daemon.root, folder / "answer", *s) for s in selections]
    pack_root(daemon.root)
    assert not daemon.slot_files("app")
    assert len(packs(daemon.root / "profile-app")) == 1
    for selection, expected in zip(selections, before, strict=True):
        found = answers(daemon.root, folder / "answer", *selection)
        assert [q for q in found if found[q] != expected[q]] == []


def test_answers_stay_the_same_while_slots_are_packed_and_merged(recording):
    last = recording.last_slot("app")

    def answer():
        done = recording.ctl("dump", "app", "--slots", f"0-{last}", "--format", "folded")
        return done.stdout, done.stderr

    def still_the_same_and_merged():
        assert answer() == expected
        return any(len(pack) > last + 8 for pack in packs(recording.root / "profile-app"))

    expected = answer()
    recording.configure(**QUICK)
    recording.reload()
    wait_until(still_the_same_and_merged, "packs to be merged")
    assert answer() == expected
    recording.restart()
    recording.wait_more_slots("app", 2)
    numbers = [slot["slot"] for slot in recording.timeline("app")]
    assert numbers == list(range(len(numbers)))


def test_a_pinned_range_outlasts_retention_and_a_restart(recording):
    recording.wait_slot("app", 4)
    expected = recording.folded("app", slots="1-3")
    assert "slots 1-3 of app" in recording.ctl("pin", "--slots", "1-3", "--note", "why?").stdout
    recording.stop()
    recording.start(**QUICK, retention={"max_age": "1s", **ROOMY})
    recording.wait_more_slots("app", 2)

    def numbers():
        return [slot["slot"] for slot in recording.timeline("app")]

    wait_until(lambda: [n for n in numbers() if n < 9] == [1, 2, 3], "the rest to expire")
    assert recording.folded("app", slots="1-3").share("serve", "hot") > 0.8
    assert recording.folded("app", slots="1-3").total == expected.total
    (pin,) = json.loads(recording.ctl("incidents", "--format", "json").stdout)
    del pin["time"]
    assert pin == {
        "target": "app",
        "service": None,
        "container": None,
        "last_time": None,
        "cause": "manual",
        "slot": None,
        "first_slot": 1,
        "last_slot": 3,
        "events": None,
        "detail": "why?",
    }
    assert "1-3" in profctl("--dir", recording.root, "incidents").stdout
    assert "no pins in that range" in recording.ctl("incidents", "--slots", "4-").stdout

    recording.ctl("unpin", "app", "--slots", "2")
    wait_until(lambda: numbers()[:2] == [1, 3], "slot 2 to expire")
    recording.ctl("unpin", "app", "--all")
    wait_until(lambda: numbers()[0] > 8, "the others to expire")
    assert "None of" in recording.ctl("unpin", "app", "--all").stdout
    assert "no incidents" in recording.ctl("incidents").stdout


def test_a_pin_that_cannot_be_made_says_why(daemon, busy, as_stranger):
    daemon.start(
        slot_duration="100ms",
        group="daemon",
        retention={"max_pinned": "64KiB", **ROOMY},
        targets={"app": {"pid": busy.pid}},
    )
    daemon.wait_slot("app", 17)
    assert "max_pinned is 64.0 KiB" in daemon.ctl("pin", status=1).stderr
    assert "has slots 0-" in daemon.ctl("pin", "--slots", "9000-", status=1).stderr
    assert "1024" in daemon.ctl("pin", "--note", "x" * 1025, status=1).stderr
    assert "--all" in daemon.ctl("unpin", "app", status=2).stderr
    assert "app" in daemon.ctl("unpin", "apq", "--all", status=1).stderr
    reply = daemon.call("io.profd.Profiler.Pin", name="app", first_slot=5, last_slot=4)
    assert "reversed" in reply["parameters"]["message"]
    for command in (["pin"], ["unpin", "app", "--all"]):
        done = as_stranger("--socket", daemon.socket, *command, groups=["daemon"], status=1)
        assert "root" in done.stderr
    assert daemon.ctl("incidents", "--format", "json").stdout.strip() == "[]"


@pytest.mark.parametrize("pack_after", ["200ms", "never"])
def test_symbol_files_go_and_come_back_while_recording(daemon, spawn, folder, pack_after):
    daemon.start(slot_duration="100ms", pack_after=pack_after)
    program = shutil.copy(build_workload("busy"), folder)
    shell = spawn("sh", "-c", 'while read x; do "$0" $x </dev/null; done', program)
    daemon.ctl("enable", "app", "--pid", shell.pid, "--frequency", 499)

    def run_for(cpu_s):
        shell.popen.stdin.write(f"{cpu_s}\n".encode())
        shell.popen.stdin.flush()
        daemon.wait_more_samples("app", 50)

    def symbol_files():
        return list((daemon.root / "profile-app/symbols").glob("*.symbols"))

    run_for(0.2)
    wait_until(symbol_files, "names to be saved")
    retention = {"max_age": "1s", **ROOMY}
    daemon.configure(slot_duration="100ms", pack_after=pack_after, retention=retention)
    daemon.reload()
    wait_until(lambda: not symbol_files(), "the names to go with their slots")
    run_for(60)
    wait_until(lambda: daemon.folded("app").count("main", "serve", "hot"), "the names to be back")
