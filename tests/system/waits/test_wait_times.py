"""How long threads waited, why, and who ended the wait."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from harness import TESTS
from harness.results.waits import Waits, lost_waits_s, wait_until_asleep
from harness.waiting import wait_until
from harness.workloads import build_workload

WORKLOADS = TESTS / "workloads/waits"


@pytest.mark.parametrize("max_wakeups", ["none", 1])
@pytest.mark.parametrize("language", ["c", "python"])
def test_a_known_split_and_each_threads_life(daemon, spawn_ready, stolen_s, language, max_wakeups):
    profd = daemon.start(max_wakeups=max_wakeups)
    program = [sys.executable, WORKLOADS / "split.py"]
    process = spawn_ready(*([build_workload("waits/split")] if language == "c" else program), 30)
    profd.ctl("enable", "app", "--pid", process.pid, "--wall", "--frequency", 999)
    profd.wait_slot("app", 0)
    lines = [line.decode().split() for line in process.go().popen.stdout]
    tids = {name: int(tid) for name, tid, *_ in lines}
    taken_s = stolen_s()
    profd.ctl("disable", "app")
    lost_s = lost_waits_s(profd.timeline("app"))

    for name, tid, life_s, _, runnable_ns, _ in lines:
        recorded_s = profd.folded("app", "--measure", "wall", "--thread", tid).total / 1e6
        margin_s = 0.02 * recorded_s + taken_s
        assert -margin_s - lost_s <= recorded_s - float(life_s) <= margin_s, name
        runnable_s = Waits(profd, "app", "--thread", tid).seconds(reason="runnable")
        assert runnable_s == pytest.approx(int(runnable_ns) / 1e9, abs=0.03 * recorded_s), name

    # A program that is kept off the CPU cannot keep to its own split.
    delays = [int(line[4]) / 1e9 / float(line[2]) for line in lines if line[0] != "dozer"]
    slack = 0.03 + (sum(delays) if sum(delays) > 0.02 else 0) + (taken_s + lost_s) / recorded_s
    worker = ["--thread", tids["worker"]]
    stacks = profd.folded("app", "--measure", "wall", *worker)
    shares = [stacks.share(function) for function in ("compute", "nap", "take_lock")]
    assert shares == pytest.approx([0.3, 0.5, 0.2], abs=slack), stacks
    assert stacks.whole_share() > 0.99 and not stacks.count("[unread Python frame]"), stacks
    waits, life_s = Waits(profd, "app", *worker), stacks.total / 1e6
    sleep_s = waits.seconds(function="nap", reason="sleep")
    lock_s = waits.seconds(function="take_lock", reason="lock")
    assert [sleep_s / life_s, lock_s / life_s] == pytest.approx([0.5, 0.2], abs=slack), waits
    assert waits.longest(reason="lock")["waker_tid"] == tids["holder"], waits
    assert waits.longest(reason="sleep")["waker_tid"] is None, waits
    n_unknown = waits.longest(reason="lock")["waker_unknown_samples"]
    assert n_unknown > 15 if max_wakeups == 1 else n_unknown == 0, waits


def test_each_reason_and_its_waker(profd, reasons):
    expected = {
        "sleeper": ("sleep", None),
        "locker": ("lock", "holder"),
        "receiver": ("poll", "sender"),
        "poller": ("poll", None),
        "toucher": ("page_fault", "pager"),
        "parent": ("child", None),
        "idler": ("lock", None),
    }
    process = reasons()
    profd.ctl("enable", "app", "--pid", process.pid, "--wall", "--frequency", 499)
    process.go()
    profd.wait_slot("app", 4)
    wait_until(lambda: Waits(profd, "app").where(function="syncer", reason="disk"), "the disk")
    profd.ctl("disable", "app")
    process.kill()

    waits = Waits(profd, "app")
    for function, (reason, waker) in expected.items():
        assert waits.longest(function=function, reason=reason)["waker"] == waker, waits
    assert waits.where(function="main", reason="child"), waits
    assert {row["reason"] for row in waits.where(function="sleeper")} <= {"sleep", "runnable"}
    rivals = profd.folded("app", "--measure", "wall", "--thread", "rival").total / 1e6
    assert waits.seconds(thread="rival", reason="runnable") > 0.45 * rivals > 0, waits

    stacks = profd.folded("app", "--measure", "wait")
    assert stacks.whole_share() > 0.99, stacks
    assert stacks.matching(r";play;sleeper;.*;hrtimer_nanosleep_"), stacks
    assert not stacks.matching(r"_\[k\];.*(?<!_\[k\])$"), "the kernel's frames come last"


def test_a_wait_keeps_its_reason_after_a_stop(profd, spawn_ready):
    process = spawn_ready(sys.executable, "-S", WORKLOADS / "resumed.py")

    def wait_for_calls(*numbers):
        files = list(Path(f"/proc/{process.pid}/task").glob("*/syscall"))
        wait_until(lambda: {f.read_text().split()[0] for f in files} == {*numbers}, "the calls")

    wait_for_calls("7", "202", "230")  # poll, futex, clock_nanosleep
    os.kill(process.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    os.kill(process.pid, signal.SIGCONT)
    wait_for_calls("219")  # restart_syscall
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    profd.wait_slot("app", 1)
    assert {row["reason"] for row in Waits(profd, "app").rows} == {"sleep", "lock", "poll"}


def test_python_threads_that_are_idle_deadlocked_or_want_the_gil(profd, spawn_ready, python):
    process = spawn_ready(python.program, WORKLOADS / "idlers.py")
    # A wait that ends before profd has found the interpreter has no Python frames.
    wait_until_asleep(process.pid, 5)
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    profd.wait_slot("app", 0)
    assert process.go().popen.stdout.readline() == b"done\n"
    profd.wait_more_slots("app", 1)
    profd.ctl("disable", "app")

    waits = Waits(profd, "app")
    has_gil = not python.version.endswith("t")
    assert (waits.seconds(function="spin", reason="gil") > 0.05) == has_gil, waits
    [deadlock] = waits.where(state="stuck")
    assert (deadlock["function"], deadlock["reason"], deadlock["threads"]) == ("cross", "lock", 2)
    idle = [row["path"].split(";") for row in waits.where(state="idle")]
    assert any("consume" in path for path in idle), waits
    assert any("_worker" in path for path in idle), waits
    assert not any("[unread Python frame]" in row["path"] for row in waits.rows), waits


def test_each_of_many_waiting_python_threads_has_its_own_stack(profd, spawn_ready):
    process = spawn_ready(sys.executable, WORKLOADS / "many_threads.py", 300)
    wait_until_asleep(process.pid, 301)
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    last = profd.wait_more_slots("app", 4)
    stacks = profd.folded("app", "--measure", "wait", slots=last)
    times = [stacks.count(f"wait_{number}") for number in range(300)]
    assert min(times) == pytest.approx(max(times), rel=0.01) and min(times) > 0


def test_a_storm_of_switches_takes_few_stacks_and_loses_no_time(profd, storm):
    profd.ctl("enable", "app", "--pid", storm.pid, "--wall", "--frequency", 999)
    storm.go()
    last = profd.wait_more_slots("app", 6)
    storm.kill()

    slots = ["--slots", f"{last - 3}-{last}", "--format", "json"]
    threads = json.loads(profd.ctl("threads", "app", "--measure", "wall", *slots).stdout)
    assert [t["core_percent"] for t in threads] == pytest.approx([100, 100], abs=10), threads
    assert sum(t["samples"] for t in threads) < 2500 * threads[0]["time_s"]
