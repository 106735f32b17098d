"""More than the daemon is used to, and less help than it counts on: it says what that cost."""

import contextlib
import json
import os
import shutil
import signal

import pytest

from harness import BUILD
from harness.host.mounts import Disk
from harness.waiting import wait_until
from harness.workloads import build_workload

MIB = 1 << 20


def crowd(daemon, spawn, kind, amount, frequency, *options):
    """Records the workload to its end. Returns its stacks and its CPU time."""
    process = spawn(build_workload("crowd"), kind, amount)
    daemon.ctl("enable", "crowd", "--pid", process.pid, "--frequency", frequency, *options)
    cpu_s = process.go().wait()
    return daemon.finish("crowd"), cpu_s


@pytest.fixture
def root_in_memory(daemon, folder):
    """With hundreds of targets, a disk that others keep busy for seconds costs slots. That loss
    is counted, and has its tests among the storage faults."""
    with contextlib.closing(Disk(folder / "disk", 512 * MIB)) as disk:
        daemon.root = disk.path / "root"
        yield
        daemon.stop()


@pytest.mark.daemon_build("plain")
def test_two_hundred_targets_each_get_their_slots(daemon, root_in_memory, busy):
    names = [f"t{i}" for i in range(200)]
    targets = {name: {"pid": busy.pid} for name in names}
    daemon.start(slot_duration="1s", memory_limit="64MiB", targets=targets)
    wait_until(lambda: all(t["samples"] > 50 for t in daemon.status()["targets"]), "samples")

    assert {t["lost"] for t in daemon.status()["targets"]} == {0}
    assert daemon.peak_bytes() < 64 * MIB
    assert daemon.finish("t199").share("main", "serve", "hot") > 0.9


def test_one_target_too_many_is_refused_and_leaves_nothing(daemon, spawn):
    sleeper = spawn("cat")
    targets = {f"t{i}": {"pid": sleeper.pid} for i in range(256)}
    daemon.start(slot_duration="1h", targets=targets)
    assert "256" in daemon.ctl("enable", "extra", "--pid", sleeper.pid, status=1).stderr
    assert len(daemon.status()["targets"]) == 256
    daemon.ctl("disable", "t7")
    daemon.ctl("enable", "extra", "--pid", sleeper.pid)


@pytest.mark.alone
@pytest.mark.parametrize("options", [[], ["--wall"]], ids=["cpu", "wall"])
@pytest.mark.parametrize("niceness", [0, -20])
@pytest.mark.daemon_build("plain")
def test_ten_thousand_threads(daemon, spawn, options, niceness):
    daemon.start(slot_duration="1s", memory_limit="128MiB")
    os.setpriority(os.PRIO_PROCESS, daemon.process.pid, niceness)
    stacks, cpu_s = crowd(daemon, spawn, "threads", 10_000, 997, *options)
    # As their equal, profd may get no CPU until the ring is full. It then has to count the loss.
    lost = daemon.target("crowd")["lost"] if niceness == 0 else 0
    assert stacks.total / 997 < 1.15 * cpu_s and (stacks.total + lost) / 997 > 0.85 * cpu_s
    assert stacks.count("one_thread") > max(0, 800 - lost)
    assert daemon.peak_bytes() < 128 * MIB


@pytest.mark.daemon_build("plain")
def test_thousands_of_short_processes(daemon, spawn):
    daemon.start(memory_limit="32MiB")
    stacks, cpu_s = crowd(daemon, spawn, "processes", 2000, 997)
    assert stacks.total / 997 == pytest.approx(cpu_s, rel=0.15)
    assert stacks.count("main", "one_process") > 300
    assert stacks.whole_share() > 0.98
    assert daemon.peak_bytes() < 32 * MIB


@pytest.mark.daemon_build("plain")
def test_endless_distinct_stacks_get_poorer_answers_that_say_so(daemon, spawn):
    daemon.start(slot_duration="1h", memory_limit="32MiB")
    stacks, cpu_s = crowd(daemon, spawn, "stacks", 1.5, 2000)
    assert (stacks.total + daemon.target("crowd")["lost"]) / 2000 == pytest.approx(cpu_s, rel=0.1)
    assert 0 < stacks.whole_share() < 0.9
    assert "memory_limit" in daemon.ctl("dump", "crowd").stdout
    assert daemon.peak_bytes() < 32 * MIB


def test_what_a_full_ring_drops_is_counted_and_shown(profd, spawn):
    process = spawn(build_workload("busy"), 2)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 5000)
    with profd.frozen():
        cpu_s = process.go().wait()
    stacks = profd.finish("app")

    lost = profd.target("app")["lost"]
    assert lost > 500
    assert (stacks.total + lost) / 5000 == pytest.approx(cpu_s, rel=0.1)
    assert sum(s["lost"] for s in profd.timeline("app")) == lost
    assert f"{lost} lost" in profd.ctl("dump", "app").stdout


def test_after_a_hold_up_each_sample_is_in_the_slot_of_its_time(profd, busy):
    profd.ctl("enable", "app", "--pid", busy.pid, "--frequency", 2499)
    profd.wait_more_samples("app", 100)
    with profd.frozen():
        # Enough for the ring to wake the daemon too.
        until_s = busy.cpu_s() + 1
        wait_until(lambda: busy.cpu_s() > until_s, "a second of samples")
    profd.ctl("disable", "app")

    longest = max(profd.timeline("app"), key=lambda slot: slot["duration_s"])
    options = ["--slots", longest["slot"], "--format", "json", "--samples"]
    times_s = [
        s["time_s"] for s in json.loads(profd.ctl("dump", "app", *options).stdout)["samples"]
    ]
    assert len(times_s) > 1500 and max(times_s) <= longest["duration_s"] + 0.001


def test_stacks_are_right_after_records_of_mappings_were_lost(profd, spawn):
    process = spawn(build_workload("crowd"), "mappings", 20_000)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 1999)
    with profd.frozen():
        os.waitid(os.P_PID, process.go().pid, os.WSTOPPED)
    profd.wait_more_slots("app", 2)
    os.kill(process.pid, signal.SIGCONT)
    process.wait()

    assert profd.finish("app").count("main", "after_mappings") > 480
    assert profd.status()["daemon"]["side_band_lost"] > 0


def test_a_large_memory_limit_needs_no_right_to_lock_that_much(daemon, folder, busy):
    limited = "prlimit --memlock=8388608 setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock"
    (folder / "limited").write_text(f'#!/bin/sh\nexec {limited} {daemon.program} "$@"\n')
    (folder / "limited").chmod(0o755)
    daemon.program = folder / "limited"
    daemon.start(memory_limit="8GiB").ctl("enable", "app", "--pid", busy.pid)
    daemon.wait_for_frame("app", "hot")


def replace_helper(daemon, folder, name, script):
    """Has the daemon run from a folder in which one of its helpers is that shell script."""
    (folder / "bin").mkdir()
    for program in (
        daemon.program,
        *(BUILD / f"profd-{kind}" for kind in ("elf", "files", "query")),
    ):
        shutil.copy(program, folder / "bin")
    (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    daemon.program = folder / "bin/profd"
    daemon.helpers_may_crash = True


def test_a_helper_that_crashes_costs_names_and_no_sample(daemon, folder, spawn):
    replace_helper(daemon, folder, "profd-elf", "kill -SEGV $$")
    process = spawn(build_workload("busy"), 0.5)
    daemon.start().ctl("enable", "app", "--pid", process.pid, "--frequency", 1999)
    cpu_s = process.go().wait()
    stacks = daemon.finish("app")

    assert stacks.total / 1999 == pytest.approx(cpu_s, rel=0.1)
    assert stacks.whole_share() < 0.1
    assert "profd-elf crashed" in daemon.log()


def test_a_helper_that_hangs_delays_the_first_slots_only(daemon, folder, spawn):
    replace_helper(daemon, folder, "profd-elf", "exec sleep 600")
    light = spawn(build_workload("busy"), 120, 200).go()
    daemon.start().ctl("enable", "app", "--pid", light.pid, "--frequency", 499)

    def has_caught_up():
        return daemon.last_slot("app") > max(60, 3 * daemon.status()["daemon"]["uptime_s"] - 10)

    wait_until(has_caught_up, "the slots to catch up")
    target = daemon.target("app")
    assert target["truncated"] > 0.9 * target["samples"] > 0
    helpers = daemon.helpers()
    daemon.stop(signal.SIGKILL)
    for pid in helpers:
        # profd-files ends by itself.
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def test_a_query_that_crashes_is_an_error_and_the_daemon_goes_on(daemon, folder):
    replace_helper(daemon, folder, "profd-query", "kill -SEGV $$")
    assert "signal" in daemon.start().ctl("dump", status=1).stderr
    assert daemon.status()["targets"] == []
