"""profd, or the program that it profiles, with clocks that are set apart from the host's."""

import shlex
import subprocess
import time
from datetime import datetime

import pytest

from harness import BUILD
from harness.profctl import run
from harness.results.folded import Folded
from harness.results.waits import Waits, wait_until_asleep
from harness.workloads import build_workload

DAY_NS = 86400 * 10**9


def shifted(way):
    """The start of a command line. The offsets differ, and are no whole number of ticks. "behind"
    is as far back as the kernel allows, so what started before has a negative start time."""
    offsets = {
        "ahead": (DAY_NS + 123456789, 400 * DAY_NS + 987654321),
        "behind": (-time.monotonic_ns(), -time.clock_gettime_ns(time.CLOCK_BOOTTIME) + 1234567),
    }
    return [] if way == "host" else [build_workload("in_time_namespace"), *offsets[way]]


@pytest.fixture
def start(daemon, folder):
    """start(way) starts the daemon with its clocks shifted that way."""
    program = daemon.program

    def start(way):
        daemon.program = folder / "shifted-profd"
        command = shlex.join(map(str, [*shifted(way), program]))
        daemon.program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        daemon.program.chmod(0o755)
        return daemon.start()

    return start


def span_s(slot):
    start_s = datetime.fromisoformat(slot["start"]).timestamp()
    return start_s, start_s + slot["duration_s"]


@pytest.mark.parametrize("way", ["ahead", "behind"])
def test_samples_and_waits_are_in_the_slots_of_their_time(start, spawn, way):
    started_s = time.monotonic()
    profd = start(way)
    process = spawn(build_workload("busy"), 0.8)
    wait_until_asleep(process.pid, 1)
    profd.ctl("enable", "app", "--pid", process.pid, "--wall", "--frequency", 499)
    last = profd.wait_more_slots("app", 4)
    from_s = time.time()
    process.go().wait()
    until_s = time.time()
    profd.ctl("disable", "app")

    (asleep,) = profd.timeline("app", str(last))
    waits = Waits(profd, "app", slots=str(last))
    assert waits.seconds() == pytest.approx(asleep["duration_s"], rel=0.01)

    slots = profd.timeline("app")
    hot = [s for s in slots if profd.folded("app", slots=str(s["slot"])).count("hot")]
    assert len(hot) >= 3, slots
    # The timeline gives times to the millisecond.
    assert all(span_s(s)[1] > from_s - 0.002 and span_s(s)[0] < until_s for s in hot), slots
    assert 0 < profd.status()["daemon"]["uptime_s"] < time.monotonic() - started_s


@pytest.mark.parametrize("way", ["ahead", "behind"])
def test_a_count_of_calls_lasts_as_long_as_was_asked(start, spawn, unique_copy, way):
    profd = start(way)
    process = spawn(unique_copy(build_workload("busy", "-DHOT=counted")), 30, 10)
    profd.ctl("enable", "app", "--pid", process.go().pid)
    profd.wait_for_frame("app", "counted")
    from_s = time.monotonic()
    table = profd.ctl("calls", "app", "--function", "counted", "--for", "500ms", "--format", "tsv")
    assert time.monotonic() - from_s > 0.5
    # A call and the rest after it take 20 ms or more.
    n_calls = int(table.stdout.splitlines()[1].split("\t")[0])
    assert 0 < n_calls <= (time.monotonic() - from_s) / 0.02 + 1
    assert profd.finish("app").count("counted")


def test_a_pid_is_the_same_process_from_every_namespace(start, spawn):
    process = spawn(build_workload("busy"), 1)
    profd = start("ahead")
    profd.ctl("enable", "app", "--pid", process.pid)
    for way in ("behind", "host"):
        profd.stop()
        start(way).wait_state("app", "recording")
        profd.wait_more_slots("app", 1)


@pytest.mark.parametrize(("way", "programs_way"), [("host", "ahead"), ("ahead", "behind")])
def test_a_jitdump_is_read_by_its_writers_clock(start, spawn, folder, way, programs_way):
    """Both names are for one address, so only their times tell them apart."""
    profd = start(way)
    script = "wait - - dump first 0 run 0 0.1 dump second 0 run 0 0.1 wait - -"
    toy = [*shifted(programs_way), build_workload("jit/toy"), *script.split()]
    process = spawn(*toy, cwd=folder, stdout=subprocess.PIPE)
    assert process.popen.stdout.readline() == b"waiting\n"
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
    # The daemon then finds both entries at once, as it does behind a busy compiler.
    with profd.frozen():
        process.popen.stdin.write(b"x")
        process.popen.stdin.flush()
        assert process.popen.stdout.readline() == b"waiting\n"
    stacks = profd.finish("app")
    assert min(stacks.share("run", "first"), stacks.share("run", "second")) > 0.25, stacks
    assert not stacks.count("[jit]"), stacks


def test_record_under_unshare_takes_a_new_perf_map(folder):
    """A perf map counts only if it was written after the process started."""
    unshare = ["unshare", "--time", "--monotonic=-5", "--boottime", 1000, "--fork"]
    script = 'echo $$ >pid; exec "$0" map made 0 run 0 0.5'
    record = [BUILD / "profctl", "record", "--format", "folded", "--frequency", 499, "--"]
    try:
        done = run(*unshare, *record, "sh", "-c", script, build_workload("jit/toy"), cwd=folder)
    finally:
        run("sh", "-c", 'rm -f "/tmp/perf-$(cat pid).map"', cwd=folder)
    assert Folded(done.stdout).share("main", "run", "made") > 0.9, done.stdout
