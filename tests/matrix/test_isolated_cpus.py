"""A guest whose second CPU is isolated. profd interrupts it only while a target runs there."""

import shutil

import pytest

from harness import TESTS
from harness.guest.boot import Guest
from harness.guest.package import build_package
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import build_workload

TOO_LATE = "while it ran on an isolated CPU"


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    run(TESTS / "guest/guest.sh", "--image", timeout=1800)
    payload = tmp_path_factory.mktemp("payload")
    shutil.copy(build_package(tmp_path_factory.mktemp("package")), payload / "profd.deb")
    shutil.copy(build_workload("busy"), payload)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GUEST_OPTIONS", "isolcpus=1")
        with Guest(payload, tmp_path_factory.mktemp("guest")) as guest:
            # profd starts with leave to use both CPUs, as it would under nohz_full alone.
            guest.sh(
                """
                dpkg -i profd.deb
                cd /etc/systemd/system; mkdir -p profd.service.d
                printf '[Service]\\nCPUAffinity=0-1\\n' >profd.service.d/cpus.conf
                systemctl daemon-reload
                systemctl restart profd
                """
            )
            yield guest


def sampled_cpus(guest):
    """Those with a timer of perf. The kernel does not list one while it fires, so look thrice."""
    found = set()
    for block in guest.sh("cat /proc/timer_list{,,}").stdout.split("\ncpu: ")[1:]:
        if "perf_swevent_hrtimer" in block:
            found.add(int(block.split()[0]))
    return found


def start(guest, command):
    return guest.sh(f"{command} &>/dev/null </dev/null & echo $!").stdout.strip()


def expect_timely_start(guest, target):
    wait_until(lambda: sampled_cpus(guest) == {0, 1}, "the timer to follow the target")
    guest.wait_more_slots(target, 2)
    assert TOO_LATE not in report(guest, target)


def report(guest, target):
    result = guest.ctl("dump", target)
    return " ".join((result.stdout + result.stderr).split())


def test_the_daemon_and_a_recording_of_the_host_stay_off_it(booted):
    pid = booted.unit_property("profd", "MainPID")
    booted.ctl("enable", "host", "--all", "--frequency", 1, "--unwind", "fp")
    booted.wait_more_slots("host", 1)
    assert sampled_cpus(booted) == {0}
    # Some threads end before they are read.
    allowed = booted.sh(f"grep -sh Cpus_allowed_list /proc/{pid}/task/*/status || true").stdout
    assert set(allowed.split()) == {"Cpus_allowed_list:", "0"}
    booted.ctl("disable", "host")


def test_it_is_sampled_while_a_target_runs_there(booted):
    guest = booted
    bystander = start(guest, "taskset -c 1 sleep 1000")
    guest.sh("cp busy app")
    guest.ctl("enable", "app", "--exe", "/test/app")
    assert sampled_cpus(guest) == {0}

    # Under emulation the unwind tables can take longer than a sample waits for them.
    warming = start(guest, "taskset -c 0 ./app 100 100")
    guest.wait_for_frame("app", "main;serve;hot")
    guest.sh(f"kill {warming}")
    first = guest.wait_more_slots("app", 2)
    guest.sh("taskset -c 1 ./app 2 </dev/null")
    guest.wait_more_slots("app", 1)
    assert guest.folded("app", slots=f"{first}-").share("main", "serve", "hot") > 0.5
    wait_until(lambda: sampled_cpus(guest) == {0}, "the CPU to be left alone again")

    moved = start(guest, "./app 100 5")
    guest.sh(f"taskset -cp 1 {moved}")
    expect_timely_start(guest, "app")
    guest.ctl("disable", "app")
    guest.sh(f"kill {moved} {bystander}")


def test_a_target_that_is_there_already_is_found(booted):
    """By the first recording, by one that joins it, and when it joins a target later."""
    guest = booted
    pid = start(guest, "taskset -c 1 sleep 1000")
    wait_until(lambda: guest.sh(f"cat /proc/{pid}/comm").stdout == "sleep\n", "its move")
    guest.ctl("enable", "first", "--pid", pid)
    expect_timely_start(guest, "first")
    guest.ctl("disable", "first")
    wait_until(lambda: not sampled_cpus(guest), "the timers to stop")

    guest.sh("mkdir /sys/fs/cgroup/late")
    guest.ctl("enable", "late", "--cgroup", "/late")
    assert sampled_cpus(guest) == {0}
    guest.ctl("enable", "second", "--pid", pid)
    expect_timely_start(guest, "second")
    guest.ctl("disable", "second")
    wait_until(lambda: sampled_cpus(guest) == {0}, "the CPU to be left alone again")

    guest.sh(f"echo {pid} >/sys/fs/cgroup/late/cgroup.procs")
    wait_until(lambda: sampled_cpus(guest) == {0, 1}, "the scan")
    guest.wait_more_slots("late", 2)
    assert TOO_LATE in report(guest, "late")
    guest.ctl("disable", "late")
    guest.sh(f"kill {pid}")
