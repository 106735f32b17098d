"""`explain` and `diff` on real programs: they find a burst, and nothing in a steady load."""

import json
import os
import shlex
import statistics

import pytest

from harness.outside.redis import Redis
from harness.profctl import profctl, run
from harness.waiting import wait_until
from harness.workloads import build_workload

pytestmark = pytest.mark.alone

N_STEADY_SLOTS = 12
PYTHON_LOOP = "import json\nwhile True: json.loads(json.dumps([{'n': n} for n in range(300)]))"
# A hash that still grows is no steady load: it is rehashed now and then. The second round of fields
# finishes the last rehash.
FILL_HASH = (
    "for i = 0, 199999 do redis.call('hset', 'h', string.format('%012d', i % 100000), 1) end"
)


def warm_up(profd, name, processes):
    """Returns the first slot after profd has come to know the program's files. From then on the
    processes are favoured, so that other work on the machine does not make their load unsteady.
    Any sooner, they would starve the helper that reads those files."""

    def is_known():
        stacks = profd.folded(name, slots=str(profd.wait_more_slots(name, 1)))
        return stacks.whole_share() > 0.9 and not stacks.count("[unread Python frame]")

    wait_until(is_known, "whole stacks")
    favour(*processes)
    return profd.last_slot(name) + 2


def favour(*processes):
    for process in processes:
        os.setpriority(os.PRIO_PGRP, process.pid, -20)


def explain(profd, slots):
    return json.loads(profd.ctl("explain", "--slots", slots, "--format", "json").stdout)


def test_a_keys_burst_in_redis_is_named_with_its_slots(profd, folder):
    with Redis(folder) as redis:
        load = redis.load("-t", "get,set")
        profd.ctl("enable", "redis", "--pid", redis.server.pid, "--frequency", 499)
        first = warm_up(profd, "redis", [redis.server, load])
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
    # On a noisy machine, the level may change elsewhere too, and a slot in which redis hardly ran
    # interrupts the burst.
    found = [f for f in explain(profd, f"{first}-{last}") if f["function"] == "keysCommand"]
    assert all(";processCommand;call;keysCommand" in f["path"] for f in found)
    runs = [range(f["first_slot"], f["last_slot"] + 1) for f in found]
    named = set().union(*runs)
    assert len(runs) <= 1 + sum(stacks[n].total < 30 for n in range(min(named), max(named)))
    # The first and the last slot of the burst may hold too little of it to stand out.
    plain = {n for n in shares if shares[n] > 0.3 and stacks[n].total >= 30}
    assert plain <= named <= {n for n in shares if shares[n]}
    assert len(named) >= 6

    (text,) = (part for part in text.split("\n\n") if "keysCommand rose from " in part)
    # What such a slot holds counts as usual.
    is_usual = any(shares[n] for n in set(shares) - named)
    rise = "keysCommand rose from " + ("" if is_usual else "0% ")
    assert rise in text
    assert any(f"Slots {slots[0]}-{slots[-1]}, at" in text for slots in runs)
    commands = [shlex.split(line) for line in text.splitlines() if line.startswith("  profctl ")]
    callers, diff = (profctl(*words[1:]).stdout for words in commands)
    assert "Called from" in callers and ":call" in callers
    assert rise in diff


def steady_slots(profd, first):
    """The newest slots, if the kernel says that the machine gave the program the same all along.
    From 30% above the median, `explain` is right to report a rise."""
    profd.wait_more_slots("app", 1)
    slots = [s for s in profd.timeline("app") if s["slot"] >= first][-N_STEADY_SLOTS:]
    levels = [s["cpu_percent"] for s in slots]
    usual = [statistics.median_low(levels)] * N_STEADY_SLOTS
    if levels == pytest.approx(usual, rel=0.3):
        return f"{slots[0]['slot']}-{slots[-1]['slot']}"
    return None


def assert_nothing_stands_out(profd, frequency, process, *loads):
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", frequency)
    first = warm_up(profd, "app", [process, *loads])
    profd.wait_slot("app", first + N_STEADY_SLOTS - 2)
    slots = wait_until(lambda: steady_slots(profd, first), "a steady level")
    process.kill()
    profd.ctl("disable", "app")
    assert profd.folded("app", slots=slots).total >= 2 * N_STEADY_SLOTS
    text = profd.ctl("explain", "--slots", slots).stdout
    assert "Nothing stands out." in text, text + profd.ctl("timeline", "--slots", slots).stdout


@pytest.mark.parametrize(
    ("frequency", "load"),
    [
        (99, "-t get"),
        pytest.param(499, "-P 16 -t set", marks=pytest.mark.matrix),
        (1999, "-r 100000 hset h __rand_int__ 1"),
    ],
)
def test_a_steady_redis_has_nothing_unusual(profd, folder, frequency, load):
    with Redis(folder) as redis:
        if "hset" in load:
            run("redis-cli", "-e", "-s", redis.socket, "eval", FILL_HASH, 0)
        assert_nothing_stands_out(profd, frequency, redis.server, redis.load(*load.split()))


@pytest.mark.matrix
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
    assert_nothing_stands_out(profd, frequency, program)
