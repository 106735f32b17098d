"""What the kernel has counted for targets and their services. Throttling and disk bytes need
controllers, and are tested in the guest."""

import ctypes
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.results.values import read_slots, series
from harness.waiting import wait_until
from harness.workloads import build_workload

MIB = 1 << 20
IN_ACCESS_OR_OPEN = 0x01 | 0x20
needs_pressure = pytest.mark.skipif(
    not os.path.exists("/proc/pressure/io"), reason="needs a kernel that counts pressure"
)


@pytest.fixture
def start(spawn):
    """start(cgroup, *command) returns once the workload is in the cgroup and waits for go()."""

    def start(cgroup, name, *arguments, **options):
        command = [*cgroup.wrapper(), build_workload(name), *arguments]
        process = spawn(*command, stdout=subprocess.PIPE, **options)
        wait_asleep(process, name.rpartition("/")[2])
        return process

    return start


def wait_asleep(process, name):
    stat = Path(f"/proc/{process.pid}/stat")
    wait_until(lambda: f"({name}) S" in stat.read_text(), f"{name} to sleep")


def slots_of(profd, name="host"):
    return read_slots(profd.slot_files(name))


def wait_idle(profd, name="host"):
    """Returns the slots once one that began after this call has no values but waits."""

    def is_idle(slot):
        return all(set(values) == {"blocked"} for values in slot.values.values())

    profd.wait_more_slots(name, 2)
    wait_until(lambda: is_idle(slots_of(profd, name)[-1]), "a slot without vitals")
    return slots_of(profd, name)


def stalled_ns(cgroup, resource):
    return (
        int(re.search(r"total=(\d+)", (cgroup.folder / f"{resource}.pressure").read_text())[1])
        * 1000
    )


class Reads:
    """Notices when any file of these cgroups is opened or read."""

    def __init__(self, *cgroups):
        libc = ctypes.CDLL(None)
        self.file = open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0)  # noqa: SIM115
        for cgroup in cgroups:
            watch = libc.inotify_add_watch(
                self.file.fileno(), bytes(cgroup.folder), IN_ACCESS_OR_OPEN
            )
            assert watch >= 0

    def names(self):
        with self.file:
            return set(re.findall(rb"[a-z]+\.[a-z.]+(?=\0)", self.file.read(1 << 20) or b""))


@needs_pressure
def test_services_have_the_kernels_cpu_time_and_pressure(profd, cgroup, spawn):
    profd.ctl("enable", "host", "--cgroup", cgroup.path)
    web, batch = cgroup.child("web.service"), cgroup.child("batch.service")
    cpu = min(os.sched_getaffinity(0))
    command = ["taskset", "-c", cpu, build_workload("busy"), 0.3]
    for rival in [spawn(*unit.wrapper(), *command).go() for unit in (web, batch)]:
        rival.wait()
    slots = wait_idle(profd)

    for name, unit in (("web", web), ("batch", batch)):
        assert sum(series(slots, name, "cpu")) == pytest.approx(unit.cpu_s() * 1e9, rel=0.02)
        pressure_ns = sum(series(slots, name, "cpu_pressure"))
        assert pressure_ns == pytest.approx(stalled_ns(unit, "cpu"), rel=0.1)
        assert pressure_ns > 0.1e9
    assert sum(series(slots, "", "cpu_pressure")) > 0.1e9
    assert {labels for slot in slots for labels in slot.values} == {
        "",
        "service=web",
        "service=batch",
    }
    if not (web.folder / "io.stat").exists():
        assert series(slots, "web", "disk_written") == []


def test_a_nested_service_and_one_that_is_gone_count_once(profd, cgroup, start):
    profd.ctl("enable", "host", "--cgroup", cgroup.path, "--frequency", 499)
    outer = cgroup.child("outer.service")
    inner = outer.child("inner.service")
    for process in [start(outer.child("own"), "busy", 0.1).go(), start(inner, "busy", 0.3).go()]:
        process.wait()
    inner_s = inner.cpu_s()
    inner.folder.rmdir()
    slots = wait_idle(profd)

    def cpu_s(name):
        return (
            sum(s.of(name).get("cpu", s.of(name).get("samples", 0) / 499 * 1e9) for s in slots)
            / 1e9
        )

    assert cpu_s("inner") == pytest.approx(inner_s, rel=0.3)
    assert 0.04 < cpu_s("outer") < 0.2


def test_memory_is_that_of_the_processes_and_ends_with_them(profd, cgroup, start):
    unit = cgroup.child("cache.service")
    process = start(unit, "services/needy", "memory", 100)
    profd.ctl("enable", "host", "--cgroup", cgroup.path, "--frequency", 499)
    profd.ctl("enable", "one", "--pid", process.pid, "--frequency", 499)
    process.go().popen.stdout.readline()

    slots, own_slots = wait_idle(profd), wait_idle(profd, "one")
    for levels in (
        series(slots, "cache", "rss"),
        series(slots, "", "rss"),
        series(own_slots, "", "rss"),
    ):
        assert 100 * MIB <= levels[-1] < 105 * MIB
    assert series(own_slots, "cache", "rss") == []

    process.kill()
    for name in ("host", "one"):
        wait_until(lambda name=name: series(slots_of(profd, name), "", "rss")[-1] == 0, "no memory")


def test_what_is_idle_costs_no_read_and_no_byte(profd, cgroup, start):
    idle, busy = cgroup.child("idle.service"), cgroup.child("busy.service")
    start(idle, "services/needy", "burst", 1)
    worker = start(busy, "busy", 60, 10)
    profd.ctl("enable", "host", "--cgroup", cgroup.path, "--wall")
    wait_idle(profd)

    reads = Reads(cgroup, idle, busy)
    profd.wait_more_slots("host", 2)
    # The target's CPU time is read for every slot's summary.
    assert reads.names() == {b"cpu.stat"}

    idle_reads, busy_reads = Reads(idle), Reads(busy)
    worker.go()
    wait_until(lambda: len(series(slots_of(profd), "busy", "cpu")) >= 2, "vitals of the worker")
    assert b"cpu.stat" in busy_reads.names()
    assert b"cpu.stat" not in idle_reads.names()
    assert {name for slot in slots_of(profd) for name in slot.of("idle")} == {"blocked"}


@needs_pressure
@pytest.mark.alone  # A writer that waits for a CPU does not wait for the disk.
def test_a_service_that_stalls_without_a_sample_is_found(profd, cgroup, start, folder):
    shop = cgroup.child("shop.slice")
    for n in range(20):
        shop.child(f"idle{n}.service")
    unit = shop.child("backup.service")
    process = start(unit, "services/needy", "disk", 15, cwd=folder)
    profd.ctl("enable", "host", "--cgroup", cgroup.path, "--frequency", 1)
    process.go().wait()
    slots = wait_idle(profd)

    if stalled_ns(unit, "io") < 0.5e9:
        pytest.skip("needs a disk that keeps a writer waiting")
    found_ns = sum(series(slots, "backup", "io_pressure"))
    assert 0.6 < found_ns / stalled_ns(unit, "io") <= 1
    assert not any("idle" in labels for slot in slots for labels in slot.values)


def test_neither_a_past_nor_a_pause_counts_and_the_last_slot_does(profd, cgroup, start):
    process = start(cgroup.child("web.service"), "services/needy", "burst", 150).go()

    def burst():
        os.kill(process.pid, signal.SIGUSR1)
        process.popen.stdout.readline()

    process.popen.stdout.readline()
    profd.ctl("enable", "host", "--cgroup", cgroup.path, "--frequency", 999)
    burst()
    profd.ctl("pause", "host")
    burst()
    profd.ctl("resume", "host")
    burst()
    profd.wait_more_slots("host", 1)
    burst()
    profd.ctl("disable", "host")

    slots = slots_of(profd)
    cpu_ns = sum(s.of("web").get("cpu", s.of("web").get("samples", 0) / 999 * 1e9) for s in slots)
    assert cpu_ns == pytest.approx(0.45e9, abs=0.1e9)
    assert "rss" in [slot for slot in slots if slot.of("web")][-1].of("web")
