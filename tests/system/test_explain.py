"""`explain` and `diff` on real programs: they find a burst, and nothing in a steady load."""

import json
import os
import shlex

import pytest

from harness.profctl import profctl
from harness.redis import Redis
from harness.waiting import wait_until
from harness.workloads import build_workload

pytestmark = pytest.mark.alone

N_STEADY_SLOTS = 12
PYTHON_LOOP = "import json\nwhile True: json.loads(json.dumps([{'n': n} for n in range(300)]))"


def favour(*processes):
    """Whatever else the machine runs must not make a steady load unsteady."""
    for process in processes:
        os.setpriority(os.PRIO_PGRP, process.pid, -20)


def warm_up(profd, name):
    """Returns the first slot after profd has come to know the program's files."""

    def is_known():
        stacks = profd.folded(name, slots=str(profd.wait_more_slots(name, 1)))
        return stacks.whole_share() > 0.9 and not stacks.count("[unread Python frame]")

    wait_until(is_known, "whole stacks")
    return profd.last_slot(name) + 1


def explain(profd, slots):
    return json.loads(profd.ctl("explain", "--slots", slots, "--format", "json").stdout)


def test_a_keys_burst_in_redis_is_named_with_its_slots(profd, folder):
    with Redis(folder) as redis:
        favour(redis.server, redis.load("-t", "get,set"))
        profd.ctl("enable", "redis", "--pid", redis.server.pid, "--frequency", 499)
        first = warm_up(profd, "redis")
        profd.wait_slot("redis", first + 12)
        burst = redis.load("-c", 1, "keys", "*nothing*")
        favour(burst)
        profd.wait_more_slots("redis", 8)  # Two seconds.
        burst.kill()
        last = profd.wait_more_slots("redis", 10)
    profd.ctl("disable", "redis")

    stacks = {n: profd.folded("redis", slots=str(n)) for n in range(first, last + 1)}
    shares = {n: slot.share("keysCommand") for n, slot in stacks.items()}
    text = profd.ctl("explain", "--slots", f"{first}-{last}").stdout
    print(text)
    # On a noisy machine, the level may change elsewhere too.
    (found,) = (f for f in explain(profd, f"{first}-{last}") if f["function"] == "keysCommand")
    assert ";processCommand;call;keysCommand" in found["path"]
    # The first and the last slot of the burst may hold too little of it to stand out, and
    # noise may raise the level of a slot beside it.
    near = {n + step for n in shares if shares[n] for step in (-1, 0, 1)}
    named = set(range(found["first_slot"], found["last_slot"] + 1))
    assert {n for n in shares if shares[n] > 0.3} <= named <= near
    assert len(named) >= 6

    (text,) = (part for part in text.split("\n\n") if "keysCommand rose from 0%" in part)
    assert f"Slots {min(named)}-{max(named)}, at" in text
    commands = [shlex.split(line) for line in text.splitlines() if line.startswith("  profctl ")]
    callers, diff = (profctl(*words[1:]).stdout for words in commands)
    assert "Called from" in callers and ":call" in callers
    assert "keysCommand rose from 0%" in diff


def steady_slots(profd, first):
    """The newest slots, if the kernel says that the machine gave the program the same all along."""
    profd.wait_more_slots("app", 1)
    slots = [s for s in profd.timeline("app") if s["slot"] >= first][-N_STEADY_SLOTS:]
    levels = [s["cpu_percent"] for s in slots]
    if len(slots) == N_STEADY_SLOTS and max(levels) <= 1.5 * min(levels):
        return f"{slots[0]['slot']}-{slots[-1]['slot']}"
    return None


def assert_nothing_stands_out(profd, process, frequency):
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", frequency)
    first = warm_up(profd, "app")
    profd.wait_slot("app", first + N_STEADY_SLOTS - 2)
    slots = wait_until(lambda: steady_slots(profd, first), "a steady level")
    process.kill()
    profd.ctl("disable", "app")
    assert profd.folded("app", slots=slots).total >= 2 * N_STEADY_SLOTS
    text = profd.ctl("explain", "--slots", slots).stdout
    assert "Nothing stands out." in text, text + profd.ctl("timeline", "--slots", slots).stdout


@pytest.mark.parametrize(
    ("frequency", "load"),
    [(99, "-t get"), (499, "-P 16 -t set"), (1999, "-r 1000 hset h __rand_int__ 1")],
)
def test_a_steady_redis_has_nothing_unusual(profd, folder, frequency, load):
    with Redis(folder) as redis:
        favour(redis.server, redis.load(*load.split()))
        assert_nothing_stands_out(profd, redis.server, frequency)


@pytest.mark.parametrize(
    ("frequency", "command"),
    [
        (99, ["split", 60]),
        (997, ["split", 60]),
        (99, ["busy", 60, 30]),
        (499, ["dd", "if=/dev/urandom", "of=/dev/null", "bs=512"]),
        (499, ["sh", "-c", "exec gzip </dev/urandom >/dev/null"]),
        (199, ["/usr/bin/python3", "-c", PYTHON_LOOP]),
        (499, ["sh", "-c", "while :; do /bin/true; done"]),
    ],
    ids=["split", "split at 997 Hz", "pauses", "dd", "gzip", "python", "forks"],
)
def test_a_steady_program_has_nothing_unusual(profd, spawn, frequency, command):
    is_ours = command[0] in ("split", "busy")
    program = spawn(build_workload(command[0]) if is_ours else command[0], *command[1:]).go()
    favour(program)
    assert_nothing_stands_out(profd, program, frequency)
