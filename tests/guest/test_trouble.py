"""What only a whole machine can go through, and how systemd rates the unit."""

import os
import re
import shutil
import signal
from datetime import datetime
from pathlib import Path

import pytest

from harness.guest.boot import SECOND_CPU, Guest
from harness.profctl import run
from harness.waiting import wait_until

HOT_PATH = ("main", "serve", "myservice_hot")
MAX_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
MAX_STACK = "/proc/sys/kernel/perf_event_max_stack"
PROFD_CGROUP = "/sys/fs/cgroup/system.slice/profd.service"


def assert_recorded_on_cpu_1(guest):
    guest.sh("taskset -p -c 1 $(systemctl show --value -p MainPID myservice)")
    first = guest.last_slot("myservice") + 2
    guest.wait_slot("myservice", first + 1)
    assert guest.folded("myservice", slots=f"{first}-").count(*HOT_PATH) > 10


@pytest.mark.matrix
def test_recording_outlasts_hotplug_a_suspend_and_clock_steps(guest):
    guest.sh("systemctl start myservice; profctl enable myservice")
    guest.sh(f"echo 1 >{SECOND_CPU}")
    assert_recorded_on_cpu_1(guest)
    guest.sh(f"echo 0 >{SECOND_CPU}; echo 1 >{SECOND_CPU}")
    assert_recorded_on_cpu_1(guest)

    guest.sh("rtcwake -m mem -s 3")
    assert_recorded_on_cpu_1(guest)

    for step in ("-1 hour", "+1 hour", "+365 days", "-365 days"):
        guest.sh(f"date -s '{step}'")
        guest.wait_more_slots("myservice", 2)

    slots = guest.timeline("myservice")
    assert [s["slot"] for s in slots] == list(range(len(slots)))
    assert all(0 <= s["active_s"] <= s["duration_s"] < 30 for s in slots)
    starts = [datetime.fromisoformat(s["start"]).timestamp() for s in slots]
    assert all(abs(b - a) < 60 for a, b in zip(starts, starts[1:], strict=False))
    assert "The clock was off by" in guest.ctl("timeline", "myservice", "--slots", "0-").stderr


def test_the_service_outlasts_an_oom_kill_and_names_the_kernels_limits(guest):
    pid = guest.unit_property("profd", "MainPID")
    hog = f"echo $$ >{PROFD_CGROUP}/cgroup.procs; echo 1000 >/proc/$$/oom_score_adj; exec sleep 99"
    guest.sh(
        f"""
        sh -c '{hog}' &
        until grep -qx sleep /proc/$!/comm; do sleep 0.1; done
        echo f >/proc/sysrq-trigger
        wait $! || grep -x 'oom_kill 1' {PROFD_CGROUP}/memory.events
        """
    )
    try:
        guest.sh(f"echo 100 >{MAX_RATE}; systemctl start myservice")
        guest.ctl("enable", "myservice", "--frequency", 199)
        wait_until(lambda: "max_sample_rate" in str(guest.target("myservice")["notes"]), "a note")
        assert guest.unit_property("profd", "MainPID") == pid

        # It cannot be changed until the kernel has freed the BPF program.
        guest.sh(f"systemctl stop profd; until echo 64 >{MAX_STACK}; do sleep 0.1; done")
        assert "sysctl kernel.perf_event_max_stack=127" in guest.sh("profd --probe", 1).stdout
        guest.sh(f"echo 127 >{MAX_STACK}")
    finally:
        guest.sh(f"echo 100000 >{MAX_RATE}")


def test_systemd_rates_the_unit_as_well_confined(guest):
    report = guest.sh("systemd-analyze security profd.service").stdout
    print(report)
    assert float(re.findall(r"exposure level for profd.service: ([\d.]+)", report)[0]) <= 4.0


def assert_numbers_keep_their_meaning(before, after):
    assert all(slot in before for slot in after if slot["slot"] <= before[-1]["slot"])


@pytest.mark.matrix
def test_a_power_cut_costs_only_loose_slots_and_shows_as_a_gap(guest):
    guest.sh(
        """
        systemctl stop profd
        truncate -s 32M /run/disk; mkfs.ext4 -q /run/disk; mount -o loop /run/disk /var/lib/profd
        echo '{pack_after: 2s, slot_duration: 250ms, targets: {myservice: }}' >/etc/profd/profd.yaml
        systemctl start myservice profd
        """
    )
    try:
        folder = "/var/lib/profd/profile-myservice"
        guest.wait_more_samples("myservice", 100)
        guest.wait_for_frame("myservice", "myservice_hot")
        wait_until(lambda: "pack-" in guest.sh(f"ls {folder}").stdout, "a pack")
        packed = re.findall(r"pack-\d+-(\d+)", guest.sh(f"ls {folder}").stdout)
        safe = f"0-{max(map(int, packed))}"
        before = guest.folded("myservice", slots=safe)
        seen = guest.timeline("myservice")
        # The copy has what had reached the device, and nothing of the page cache.
        guest.sh(
            """
            systemctl kill -s STOP profd; cp /run/disk /run/cut; systemctl kill -s CONT profd
            systemctl stop profd; umount /var/lib/profd; mount -o loop /run/cut /var/lib/profd
            systemctl start profd
            """
        )
        guest.wait_more_samples("myservice", 20)

        assert guest.folded("myservice", slots=safe).counts == before.counts
        assert before.count(*HOT_PATH) > 0
        assert "-- gap" in guest.ctl("timeline", "myservice", "--slots", "0-").stdout
        assert_numbers_keep_their_meaning(seen, guest.timeline("myservice"))
    finally:
        guest.sh("systemctl stop profd; umount /var/lib/profd; rm -f /run/disk /run/cut")


def kill_qemu(guest):
    """It is the child of `timeout`, which is the child of guest.sh."""
    pid = guest.qemu.pid
    for _ in range(2):
        (pid,) = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    os.kill(pid, signal.SIGKILL)


@pytest.mark.matrix
def test_killing_the_machine_loses_seconds_and_no_number(
    package, daemon, folder, spawn, monkeypatch
):
    monkeypatch.setenv("GUEST_OUT", str(folder / "out"))
    (folder / "payload").mkdir()
    shutil.copy(package, folder / "payload/profd.deb")
    with Guest(folder / "payload", folder) as guest:
        guest.sh(
            f"""
            echo 0 >{SECOND_CPU}
            dpkg -i profd.deb; systemctl stop profd
            mkdir -p /var/lib/profd out/root; mount --bind out/root /var/lib/profd
            echo 'targets: {{myservice: }}' >/etc/profd/profd.yaml; systemctl start profd
            """
        )
        guest.wait_slot("myservice", 12)
        seen = guest.timeline("myservice")
        # The time that an emulated disk takes over a batch is no part of the bound.
        pid = guest.unit_property("profd", "MainPID")
        guest.sh(
            f"""
            thread=$(grep -slx sync /proc/{pid}/task/*/comm || true)
            for _ in $(seq 300); do grep -q futex ${{thread%comm}}wchan && exit; sleep 0.1; done
            false
            """
        )
        kill_qemu(guest)

    (folder / "out/root").rename(daemon.root)
    run("chmod", "-R", "a+rX", daemon.root)  # The guest's group is not ours.
    daemon.start(targets={"myservice": {"pid": spawn("cat").pid}})
    daemon.wait_more_slots("myservice", 1)
    after = daemon.timeline("myservice")
    kept = [slot["slot"] for slot in after if slot["slot"] <= seen[-1]["slot"]]
    print(f"{len(seen) - len(kept)} of {len(seen)} slots were lost")
    assert kept == list(range(len(kept))) and len(kept) >= len(seen) - 6
    # Now that there are two hosts, each slot names its own.
    assert all(slot.pop("host") == "guest" for slot in after[: len(kept)])
    assert_numbers_keep_their_meaning(seen, after)
    assert "are skipped" in daemon.log()
