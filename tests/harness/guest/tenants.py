"""Drives the loads of workloads/services/tenant.c in a guest, and holds what profd says of each
service against what the load and the kernel counted."""

import json
import math

import pytest

from harness.guest.boot import Guest
from harness.profctl import Client, Json
from harness.results.folded import Folded
from harness.waiting import wait_until

# A container can take minutes to start under emulation on a crowded machine.
PATIENCE_S = 600


def wait_for_tenants(guest: Guest, state: str, weights: list[int]) -> dict[int, int]:
    """Returns the pid of each, by its weight."""

    def find() -> dict[int, int]:
        lines = guest.sh(f"sleep 1; grep -sx '{state}-[1-4]' /proc/[0-9]*/comm || true").stdout
        pids = {int(line[-1]): int(line.split("/")[2]) for line in lines.split()}
        return pids if set(weights) <= set(pids) else {}

    return wait_until(find, f"the tenants {weights} to be {state}", PATIENCE_S)


def cgroup_cpu_s(guest: Guest, pid: int) -> float:
    stat = guest.sh(f"cat /sys/fs/cgroup$(cut -d: -f3 /proc/{pid}/cgroup)/cpu.stat").stdout
    return int(stat.split()[1]) / 1e6


def wait_until_caught_up(guest: Guest) -> None:
    """Waits until profd has read the programs that have run so far. Under emulation the container
    runtimes keep it busy for minutes, and a sample waits only for seconds for its own file."""
    look = "for _ in 1 2 3; do sleep 1; grep -sx profd-elf /proc/[0-9]*/comm || true; done"
    helpers = set(guest.sh(look).stdout.split())

    def has_one_ended() -> bool:
        nonlocal helpers
        before, helpers = helpers, set(guest.sh(look).stdout.split())
        return bool(before - helpers)

    while helpers:
        wait_until(has_one_ended, "profd to have read one more program", PATIENCE_S)


def run_tenants(guest: Guest, weights: list[int]) -> dict[int, float]:
    """Returns the CPU seconds that the kernel has charged to the cgroup of each."""
    pids = wait_for_tenants(guest, "ready", weights)
    wait_until_caught_up(guest)
    guest.sh(f"kill -USR1 {' '.join(str(pids[weight]) for weight in weights)}")
    wait_for_tenants(guest, "done", weights)
    return {weight: cgroup_cpu_s(guest, pids[weight]) for weight in weights}


def wait_until_stored(guest: Guest, client: Client, target: str = "host") -> int:
    """Waits for the slot of this moment, and returns the newest. Slots are held back while samples
    wait for unwind tables, so counting them would not do."""
    now = guest.sh("date +%s%3N").stdout.strip()
    command = ["timeline", target, "--since", now, "--format", "json"]
    slots = wait_until(
        lambda: client.ctl(*command, status=None).stdout, "the slot of this moment", PATIENCE_S
    )
    return int(json.loads(slots)[-1]["slot"])


def services(client: Client, *options: object, slots: str = "0-") -> list[Json]:
    answer = client.ctl("services", "host", "--slots", slots, "--format", "json", *options)
    return list(json.loads(answer.stdout))


def assert_shares(
    client: Client, rows: dict[int, Json], kernel_cpu_s: dict[int, float], n_rounds: int, slot: int
) -> None:
    """`rows` has each tenant's row of `services`, by its weight. `slot` ended while they were done
    and not yet stopped. The kernel's counts lack their exits, which can be slow in a guest."""
    before_exits = {
        (row["service"], row["container"]): row["cpu_s"]
        for row in services(client, "--by", "container", slots=f"0-{slot}")
    }
    for weight, row in rows.items():
        assert kernel_cpu_s[weight] > 0.99 * weight * n_rounds / 100
        cpu_s = before_exits[row["service"], row["container"]]
        assert cpu_s == pytest.approx(kernel_cpu_s[weight], rel=0.05, abs=0.1), row
        assert cpu_s <= row["cpu_s"] < cpu_s + 0.5, row

    # Ticks are lost while qemu waits for a CPU, so only the shares of the samples are known.
    counts = {}
    for service in {row["service"] for row in rows.values()}:
        own = {weight for weight, row in rows.items() if row["service"] == service}
        stacks = wait_for_names(client, service, own)
        assert {w for w in rows if stacks.count(f"weight_{w}")} == own, (service, stacks)
        counts.update({weight: stacks.count(f"weight_{weight}") for weight in own})
    total = sum(counts.values())
    for weight, count in counts.items():
        share = weight / sum(rows)
        # The count is a draw, and this is five times its standard deviation at most.
        assert abs(count - share * total) < 5 * math.sqrt(total * share * (1 - share)), counts
    assert total > 0.2 * sum(rows) * n_rounds, counts


def wait_for_names(client: Client, service: str, weights: set[int]) -> Folded:
    """A program's symbol file is made after its first samples are stored."""

    def named() -> Folded | None:
        stacks = client.folded(service)
        return stacks if all(stacks.count(f"weight_{weight}") for weight in weights) else None

    return wait_until(named, f"the functions of {service}", PATIENCE_S) or Folded("")
