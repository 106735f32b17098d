"""What is attached to the scheduler, and when."""

import json
import os
import time

import pytest

from harness.profctl import profctl, run
from harness.results.descriptors import BPF_TASK_STORAGE, bpf_map_id, descriptors
from harness.results.waits import Waits
from harness.waiting import wait_until
from harness.workloads import build_workload

SCHEDULER_HOOKS = {"sched_switch", "sched_waking"}
BPFTOOL = "/usr/sbin/bpftool"


def scheduler_hooks(profd):
    """Those of the daemon's links that the kernel lists at a switch or a wake-up."""
    return SCHEDULER_HOOKS.intersection(d.get("tp_name") for d in descriptors(profd.process.pid))


def wait_for_rest(profd):
    wait_until(lambda: scheduler_hooks(profd) == {"sched_switch"}, "the hook to rest")


def count_unknown(profd, name, slots):
    return sum(row["waker_unknown_samples"] for row in Waits(profd, name, slots=slots).rows)


def test_nothing_is_attached_to_the_scheduler_without_a_wall_target(profd, spawn):
    pid = spawn("sleep", "infinity").pid
    profd.ctl("enable", "cpu", "--pid", pid)
    assert not scheduler_hooks(profd)
    for start, stop in [("enable", "pause"), ("resume", "disable")]:
        profd.ctl(start, "app", *(["--pid", pid, "--wall"] if start == "enable" else []))
        assert scheduler_hooks(profd) == SCHEDULER_HOOKS
        profd.ctl(stop, "app")
        wait_until(lambda: not scheduler_hooks(profd), f"the hooks to go after {stop}")
    assert "blocked_percent" not in profd.timeline("cpu")[0]


def test_a_rest_ends_with_the_last_wall_target_or_with_the_limit(daemon, reasons, spawn):
    profd = daemon.start(max_wakeups=1)
    reasons("sleeper").go()
    profd.ctl("enable", "cpu", "--pid", spawn("sleep", "infinity").pid)
    profd.ctl("enable", "app", "--pid", reasons("holder", "locker").go().pid, "--wall")
    wait_for_rest(profd)
    profd.ctl("pause", "app")
    profd.wait_more_slots("cpu", 11)
    assert not scheduler_hooks(profd)

    profd.ctl("resume", "app")
    wait_for_rest(profd)
    profd.configure(max_wakeups="none")
    profd.reload()
    last = profd.wait_more_slots("app", 5)
    assert scheduler_hooks(profd) == SCHEDULER_HOOKS
    assert count_unknown(profd, "app", f"0-{last}") and not count_unknown(profd, "app", str(last))


def test_a_wait_whose_end_the_kernel_hid_is_counted_as_lost(profd, busy):
    """No kernel does that on request, so the running thread's note is made to say that it waits."""
    profd.ctl("enable", "app", "--pid", busy.pid, "--wall")
    profd.wait_slot("app", 1)
    notes = bpf_map_id(profd.process.pid, BPF_TASK_STORAGE)

    with open(os.pidfd_open(busy.pid)) as pidfd:

        def bpftool(verb, *words):
            key = pidfd.fileno().to_bytes(4, "little")
            command = [BPFTOOL, "--json", "map", verb, "id", notes, "key", *key, *words]
            return run(*command, pass_fds=[pidfd.fileno()]).stdout

        def is_counted():
            rest = json.loads(bpftool("lookup"))["value"][8:]
            off_ns = time.monotonic_ns() - 1_000_000_000
            bpftool("update", "value", *off_ns.to_bytes(8, "little"), *rest)
            return profd.target("app")["lost"]

        wait_until(is_counted, "a loss")
    assert "or the kernel skipped its hook" in profd.ctl("waits", "app", "--slots", "0-").stdout


@pytest.mark.alone
def test_record_knows_every_waker_beside_a_storm(storm):
    storm.go()
    command = ["sh", "-c", "for i in $(seq 25); do sleep 0.1; done"]
    dump = profctl("record", "--measure", "wait", "--samples", "--format", "json", "--", *command)
    profile = json.loads(dump.stdout)
    samples, n_lost = profile["samples"], profile["losses"]["lost"]
    assert sum(sample["waker"] == "sleep" for sample in samples) + n_lost >= 25 and n_lost < 5
    assert not any(sample["waker_unknown"] for sample in samples)


@pytest.mark.alone
def test_a_waker_is_named_though_the_thread_gets_no_cpu_until_a_later_slot(daemon, spawn):
    profd = daemon.start(max_wakeups="none", slot_duration="100ms")
    # The writer outranks the reader on their one CPU, and stays on it after it has written.
    script = (
        """read go; { sleep 0.3; exec chrt --fifo 1 sh -c 'echo; exec "$0" 0.4' "$0"; } | cat"""
    )
    cpu = max(os.sched_getaffinity(0))
    shell = spawn("taskset", "-c", cpu, "sh", "-c", script, build_workload("busy"))
    profd.ctl("enable", "app", "--pid", shell.pid, "--wall")
    shell.go().wait()
    profd.ctl("disable", "app")
    assert Waits(profd, "app", "--thread", "cat").seconds(reason="runnable") > 0.3
    options = ["--thread", "cat", "--measure", "wait", "--samples", "--format", "json"]
    samples = json.loads(profd.ctl("dump", "app", "--slots", "0-", *options).stdout)["samples"]
    assert [s["waker"] for s in samples if s["reason"] == "poll"][-1] == "sh", samples


@pytest.mark.alone
def test_only_a_storm_of_other_threads_thins_out_the_wakers(daemon, reasons, storm):
    profd = daemon.start(max_wakeups=5000, slot_duration="100ms")

    def next_slots(n):
        last = profd.wait_more_slots("app", 1 + n)
        return range(last - n + 1, last + 1)

    def knows_all(slots):
        return not count_unknown(profd, "app", f"{slots[0]}-{slots[-1]}")

    profd.ctl("enable", "app", "--pid", reasons("holder", "locker").go().pid, "--wall")
    profd.ctl("enable", "storm", "--pid", storm.pid, "--wall")
    storm.go()
    assert knows_all(next_slots(5))

    profd.ctl("disable", "storm")
    wait_for_rest(profd)
    slots = next_slots(20)
    locks = [Waits(profd, "app", slots=str(n)).longest(reason="lock") for n in slots]
    assert all(lock["waker"] or lock["waker_unknown_samples"] for lock in locks)
    # A slot's edge is not quite where the hook comes and goes.
    assert 2 <= [lock["waker"] for lock in locks].count("holder") <= 4, locks
    assert "over max_wakeups" in profd.ctl("waits", "app").stdout

    storm.kill()
    profd.wait_more_slots("app", 10)
    assert knows_all(next_slots(5))
