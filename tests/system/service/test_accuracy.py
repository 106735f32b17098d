"""The numbers are right: known splits, CPU time, and no sample lost."""

import os
import re
import subprocess

import pytest

from harness.outside.redis import Redis
from harness.profctl import run
from harness.workloads import FRAME_POINTERS, build_workload


@pytest.mark.parametrize("unwind", ["auto", "fp"])
def test_a_known_split_is_reported_within_three_points(profd, spawn, stolen_s, unwind):
    frequency = 1999
    program = build_workload("split", *([FRAME_POINTERS] if unwind == "fp" else []))
    split = spawn(program, 3.1)
    profd.ctl("enable", "split", "--pid", split.pid, "--frequency", frequency, "--unwind", unwind)
    cpu_s = split.go().wait()
    stacks = profd.finish("split")

    assert stacks.total >= 6000
    assert stacks.share("main", "sixty") == pytest.approx(0.6, abs=0.03)
    assert stacks.share("main", "thirty") == pytest.approx(0.3, abs=0.03)
    assert stacks.share("main", "ten") == pytest.approx(0.1, abs=0.03)
    assert stacks.total / frequency == pytest.approx(cpu_s, abs=0.03 * cpu_s + stolen_s())


def test_the_timeline_adds_up_to_the_kernels_cpu_time(profd, spawn, cgroup):
    busy = cgroup.add(spawn(build_workload("busy"), 1, 10))
    profd.ctl("enable", "app", "--cgroup", cgroup.path)
    cpu_s = busy.go().wait()
    stacks = profd.finish("app")

    slots = profd.timeline("app")
    shown_s = sum(s["cpu_percent"] / 100 * s["active_s"] for s in slots)
    assert shown_s == pytest.approx(cpu_s, rel=0.05)
    assert sum(s["samples"] for s in slots) == stacks.total == profd.samples("app")


@pytest.mark.matrix
def test_twenty_thousand_frame_pointer_stacks_lose_no_sample(daemon, spawn, stolen_s):
    frequency = 4000
    # One long slot, so that as many stacks as possible compete for the map's buckets.
    daemon.start(slot_duration="60s")
    workload = spawn(build_workload("many_stacks", FRAME_POINTERS), 6)
    daemon.ctl("enable", "many", "--pid", workload.pid, "--frequency", frequency, "--unwind", "fp")
    cpu_s = workload.go().wait()
    stacks = daemon.finish("many")

    paths = set()
    for stack in stacks.counts:
        if match := re.search(r"main;((?:(?:zero|one);){15})leaf", stack):
            bits = match[1].split(";")
            paths.add(sum(1 << i for i, bit in enumerate(bits) if bit == "one"))
    assert len(paths) >= 20_000
    assert max(paths) < 24_000, "a stack that the program never had"
    assert daemon.target("many")["lost"] == 0
    assert stacks.total / frequency == pytest.approx(cpu_s, abs=0.03 * cpu_s + stolen_s())


def test_stock_redis_has_whole_stacks_and_a_burst_shows_in_its_own_slots(profd, folder):
    with Redis(folder) as redis:
        redis.load("-t", "get,set")
        profd.ctl("enable", "redis", "--pid", redis.server.pid, "--frequency", 499)
        profd.wait_more_samples("redis", 500)

        before = profd.last_slot("redis")
        burst = redis.load("-c", 1, "keys", "*nothing*")
        profd.wait_more_slots("redis", 8)  # Two seconds.
        burst.kill()
        run("redis-cli", "-s", redis.socket, "ping")  # Its last KEYS is over when this returns.
        after = profd.wait_more_slots("redis", 4)
        profd.wait_more_samples("redis", 300)
        everything = profd.finish("redis")

    assert everything.whole_share() >= 0.99
    # The C library's names for a thread's root are local symbols, which it may not carry.
    roots = r"^(_start|_*clone3?|\[libc\.so[^;]*\]);"
    assert everything.matching(roots) >= 0.99 * everything.total

    earlier = profd.folded("redis", slots=f"0-{before}")
    during = profd.folded("redis", slots=f"{before + 1}-{after}")
    later = profd.folded("redis", slots=f"{after + 1}-")
    assert during.matching(r";processCommand;(.*;)?keysCommand(;|$)") > 0.2 * during.total
    for quiet in (earlier, later):
        assert quiet.count("processCommand") > 0
        assert quiet.count("keysCommand") == 0


@pytest.mark.parametrize("unwind", ["auto", "fp"])
def test_kernel_frames_are_named_and_come_last(profd, spawn, unwind):
    dd = spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000000")
    profd.ctl("enable", "dd", "--pid", dd.pid, "--frequency", 499, "--unwind", unwind)
    profd.wait_more_samples("dd", 200)
    stacks = profd.finish("dd")

    assert stacks.share("vfs_read_[k]") > 0.8
    for stack in stacks.counts:
        in_kernel = [frame.endswith("_[k]") for frame in stack.split(";")]
        assert in_kernel == sorted(in_kernel), stack
    assert profd.folded("dd", "--no-kernel").matching(r"_\[k\]") == 0


@pytest.mark.alone
@pytest.mark.parametrize("frequency, seconds, points", [(100, 4, 0.12), (1000, 2, 0.06)])
def test_a_loop_in_step_with_the_frequency_is_not_misreported(
    profd, spawn, frequency, seconds, points
):
    # Sampled in step, it would be all early() or all late().
    loop = spawn(build_workload("in_step"), seconds, 1_000_000 // frequency)
    profd.ctl("enable", "loop", "--pid", loop.pid, "--frequency", frequency)
    loop.go().wait()
    assert profd.finish("loop").share("main", "early") == pytest.approx(0.3, abs=points)


def test_a_loop_in_step_with_the_true_rate_is_not_misreported(profd, spawn):
    """Of the fastest target, and of one that gets every second tick. Sampled in step, early()
    would get half of the first one's samples or none, and all of the second's or none."""
    loop = spawn(build_workload("in_step"), 2, 1e6 / 499)
    for frequency in (998, 499):
        profd.ctl("enable", f"at{frequency}", "--pid", loop.pid, "--frequency", frequency)
    loop.go().wait()
    for frequency in (998, 499):
        assert profd.finish(f"at{frequency}").share("main", "early") == pytest.approx(0.3, abs=0.1)


@pytest.mark.alone
def test_a_sample_does_not_see_the_effect_of_another_cpus_interrupt(profd, spawn):
    """With timers that tick together, every sample of one thread would be in disturbed()."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    pair = spawn(build_workload("two_cpus"), 3, *cpus, stdout=subprocess.PIPE)
    profd.ctl("enable", "pair", "--pid", pair.pid, "--frequency", 199)
    pair.go().wait()
    with pair.popen.stdout as output:
        true_share = float(output.read())
    assert profd.finish("pair").share("disturbed") == pytest.approx(true_share, abs=0.1)
