"""Waits show in the slots that they span, and only while they are to be recorded."""

import json
import re
from datetime import datetime

import pytest

from harness.outside.redis import Redis
from harness.profctl import profctl, run
from harness.results.folded import Folded
from harness.results.waits import Waits, wait_until_asleep

STILL = ("idler", "left_first", "right_first")


def count_blocked(profd, slots):
    """How many threads were blocked in each slot; None where waits were not recorded."""
    percents = [slot.get("blocked_percent") for slot in profd.timeline("app", slots)]
    return [percent and round(percent / 100, 1) for percent in percents]


@pytest.fixture
def still(reasons):
    """A process whose four threads are blocked for good, two of them in a deadlock."""
    process = reasons(*STILL).go()
    wait_until_asleep(process.pid, 4)
    return process


def test_threads_that_blocked_before_enable_show_in_each_slot_and_a_deadlock_stands_out(
    profd, still
):
    profd.ctl("enable", "app", "--pid", still.pid, "--wall")
    last = profd.wait_more_slots("app", 6)
    assert count_blocked(profd, f"{last - 3}-{last}") == [4] * 4
    for slot in profd.timeline("app", f"0-{last}"):
        stacks = profd.folded("app", "--measure", "wait", slots=slot["slot"])
        for function in STILL:
            seconds = stacks.count("play", function) / 1e6
            assert seconds == pytest.approx(
                slot["active_s"], abs=0.005 if slot["slot"] > last - 4 else 0.1
            )

    waits = Waits(profd, "app")
    states = {row["function"]: row["state"] for row in waits.rows if row["time_s"] > 0.5}
    assert states == dict(main="idle", idler="idle", left_first="stuck", right_first="stuck")
    active, idle = profd.ctl("waits", "app").stdout.split("Idle threads")
    assert "left_first" in active and "still waiting" in active and "idler" not in active
    assert "idler" in idle
    explained = profd.ctl("explain", "app").stdout
    assert "for a lock" in explained and "right_first" in explained and "idler" not in explained
    assert "with waiting time" in profd.ctl("status").stdout and profd.target("app")["wall"]


def test_a_stall_of_redis_is_in_its_slots_and_explain_names_it(profd, folder):
    with Redis(folder) as redis:
        profd.ctl("enable", "app", "--pid", redis.server.pid, "--wall")
        profd.wait_slot("app", 5)
        clock = "time\ndebug sleep 1\ntime\n"
        answer = run("redis-cli", "-s", redis.socket, input=clock, stdin=None).stdout.split()
        profd.wait_more_slots("app", 3)
        profd.ctl("disable", "app")
    start_s, end_s = (int(s) + int(us) / 1e6 for s, us in (answer[:2], answer[3:]))

    stalled = []
    for slot in profd.timeline("app"):
        from_s = datetime.fromisoformat(slot["start"]).timestamp()
        overlap_s = min(end_s, from_s + slot["duration_s"]) - max(start_s, from_s)
        stacks = profd.folded("app", "--measure", "wall", slots=slot["slot"])
        seconds = stacks.matching(r";processCommand;.*debugCommand;") / 1e6
        assert seconds == pytest.approx(max(overlap_s, 0), abs=0.02 + end_s - start_s - 1)
        stalled += [slot["slot"]] * (seconds > 0.1)

    rows = json.loads(profd.ctl("explain", "app", "--format", "json").stdout)
    [stall] = [row for row in rows if row["kind"] == "stall" and row["reason"] != "runnable"]
    assert (stall["function"], stall["reason"]) == ("debugCommand", "sleep")
    assert stalled[0] - 1 <= stall["first_slot"] <= stalled[0]
    assert stalled[-1] <= stall["last_slot"] <= stalled[-1] + 1
    assert stall["wait_s"] == pytest.approx(1, abs=0.06)
    assert re.search(r"in debugCommand, thread redis-server", profd.ctl("explain", "app").stdout)


def test_pause_resume_reset_and_a_change_of_mind(profd, still):
    def blocked_after(*command):
        profd.ctl(*command)
        return count_blocked(profd, profd.wait_more_slots("app", 3))[0]

    assert blocked_after("enable", "app", "--pid", still.pid) is None
    refusal = profd.ctl("waits", "app", status=1).stderr
    assert "not recorded" in refusal and "profctl enable app --wall" in refusal
    assert blocked_after("enable", "app", "--wall") == 4
    assert blocked_after("pause", "app") is None
    assert blocked_after("resume", "app") == 4
    assert "Waits were not recorded in" in profd.ctl("waits", "app", "--slots", "0-").stderr
    assert blocked_after("reset", "app", "--yes") == 4
    profd.ctl("disable", "app")
    assert blocked_after("enable", "app") == 4
    assert blocked_after("enable", "app", "--no-wall") is None
    for slot in profd.timeline("app"):
        blocked_s = (slot["blocked_percent"] or 0) / 100 * slot["duration_s"]
        assert blocked_s <= 4 * slot["active_s"] + 0.02, slot


def test_a_configured_cgroup_has_the_waits_of_processes_that_start_later(daemon, cgroup, spawn):
    profd = daemon.start(targets={"app": {"cgroup": cgroup.path, "wall": True}})
    profd.wait_slot("app", 0)
    spawn(*cgroup.wrapper(), "sleep", 0.6).wait()
    profd.ctl("disable", "app")
    assert Waits(profd, "app").seconds(reason="sleep") == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize("options", [["--wall", "--measure", "wall"], ["--measure", "wait"]])
def test_record_follows_a_command_and_its_children(options):
    command = ["sh", "-c", "sleep 0.3; true"]
    stacks = Folded(profctl("record", *options, "--format", "folded", "--", *command).stdout)
    assert stacks.count("hrtimer_nanosleep_[k]") >= 0.299e6, stacks
    assert stacks.count("do_wait_[k]") > 0, stacks
    assert stacks.matching(r"__libc_start_main;.*;hrtimer_nanosleep_") >= 0.299e6, stacks
