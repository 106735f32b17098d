"""One command at install time, and later two from "the host was slow" to the hot line."""

import re
import shlex

from harness import TESTS
from harness.guest.tenants import assert_shares, run_tenants, services, wait_until_stored

N_ROUNDS = 50
# A kernel thread copies what is read from a loop device.
LOOP = """truncate -s 16M /run/disk; device=$(losetup --find --show /run/disk)
    trap 'losetup -d $device; rm /run/disk' EXIT
    for _ in $(seq 600); do dd if=$device of=/dev/null bs=1M iflag=direct; sleep 0.2; done"""
KERNEL_THREADS = "cat $(sed 's|[0-9]\\+|/proc/&/schedstat|g' /proc/2/task/2/children) || true"


def kernel_threads_cpu_s(guest):
    return sum(int(line.split()[0]) for line in guest.sh(KERNEL_THREADS).stdout.splitlines()) / 1e9


def test_services_have_their_shares_and_lead_to_the_hot_line(guest):
    source = TESTS / "workloads/workload.h"
    guest.sh(f"printf %s {shlex.quote(source.read_text())} | install -D /dev/stdin {source}")
    guest.sh(f"touch -d @{int(source.stat().st_mtime)} {source}")
    guest.ctl("enable", "host", "--all")
    kernel_s = -kernel_threads_cpu_s(guest)
    try:
        # The weights put them before profd, which under emulation is long busy with new programs.
        guest.sh(
            f"""
            systemd-run --unit billing -p CPUWeight=1000 tenant 1 {N_ROUNDS} 65
            systemd-run --unit checkout -p CPUWeight=1000 tenant 4 {N_ROUNDS} 65
            systemd-run --unit reader bash -c {shlex.quote(LOOP)}
            """
        )
        cpu_s = run_tenants(guest, [1, 4])
        done_slot = wait_until_stored(guest, guest)
    finally:
        guest.sh("systemctl stop billing checkout reader")
    kernel_s += kernel_threads_cpu_s(guest)
    guest.ctl("disable", "host")

    found = {row["service"]: row for row in services(guest)}
    assert_shares(guest, {1: found["billing"], 4: found["checkout"]}, cpu_s, N_ROUNDS, done_slot)
    # Kernel threads are measured by their samples, of which a crowded machine loses as large a part
    # as of anyone's.
    expected = kernel_s * found["checkout"]["samples"] / cpu_s[4]
    assert expected / 2 < found["kernel"]["samples"] < expected * 2

    slow = max(guest.timeline("checkout"), key=lambda slot: slot["cpu_percent"])
    moment = guest.sh(f"date -d {slow['start']} +%T").stdout.strip()
    table = guest.ctl("services", "--at", moment).stdout
    lines = guest.sh(table.splitlines()[-1]).stdout
    assert "checkout" in table.splitlines()[-1], table
    assert re.search(r"workload\.h:\d+", lines) and "imul" in lines, lines
