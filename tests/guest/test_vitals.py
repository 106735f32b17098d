"""The vitals that need cgroup controllers or the whole host, read from inside profd's sandbox."""

import base64

from harness.profctl import run
from harness.results.values import read_slots, series
from harness.waiting import wait_until

MIB = 1 << 20
LIMITED = ("capped", "child")
SPIN = "-p RuntimeMaxSec=120 myservice 100"


def fetch_slots(guest, folder):
    script = "cd /var/lib/profd/profile-host; tar -c slot-*.profile | base64"
    (folder / "slots.tar").write_bytes(base64.b64decode(guest.sh(script).stdout))
    run("tar", "-xf", "slots.tar", cwd=folder)
    return read_slots(folder.glob("slot-*.profile"))


def test_throttling_memory_disk_bytes_and_the_hosts_own(guest, tmp_path):
    def has_all():
        slots = fetch_slots(guest, tmp_path)
        is_throttled = all(len(series(slots, name, "throttled")) >= 4 for name in LIMITED)
        holds = max(series(slots, "holder", "rss"), default=0) >= 64 * MIB
        n_written = min(sum(series(slots, name, "disk_written")) for name in ("writer", ""))
        return is_throttled and holds and n_written >= 16 * MIB and slots

    try:
        guest.sh(
            f"""
            profctl enable host --all --frequency 29
            systemctl set-property --runtime tight.slice CPUQuota=5%
            systemd-run --unit capped -p CPUQuota=5% {SPIN}
            systemd-run --unit child --slice tight {SPIN}
            systemd-run --unit holder needy memory 64
            systemd-run --unit writer -p RuntimeMaxSec=120 sh -c \
                'dd if=/dev/zero of=/var/tmp/written bs=1M count=16 conv=fsync; exec sleep 120'
            """
        )
        guest.wait_slot("host", 0)
        slots = wait_until(has_all, "the vitals of all four units")
    finally:
        guest.sh(
            "systemctl stop capped child holder writer tight.slice; rm -f /var/tmp/written", None
        )

    for name in LIMITED:
        measured = [slot for slot in slots if "throttled" in slot.of(name)][1:]
        duration_ns = sum(slot.duration_ns for slot in measured)
        assert 0.3 < sum(series(measured, name, "throttled")) / duration_ns <= 1, name
        assert 0.02 < sum(series(measured, name, "cpu")) / duration_ns < 0.1, name
    assert sum(series(slots, "holder", "throttled")) == 0
    assert series(slots, "holder", "rss")[-1] < 70 * MIB
    # What it wrote is page cache, and is not its memory.
    assert series(slots, "writer", "rss")[-1] < 8 * MIB
    assert sum(series(slots, "writer", "disk_written")) < 18 * MIB

    assert sum(series(slots, "", "disk_written")) < 100 * MIB
    assert 64 * MIB < series(slots, "", "rss")[-1] < 1024 * MIB
    assert sum(series(slots, "", "cpu_pressure")) > 0
    assert {"stolen", "io_pressure", "memory_pressure", "disk_read"} <= set(slots[-1].of())
    assert series(slots, "kernel", "cpu") == []
