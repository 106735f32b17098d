"""What it costs to record a host of 250 services: PYTHONPATH=tests python3 -m bench.host"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from bench import bpf_stats
from bench.host.stand_in import N_CONTAINERS, N_IDLE_CONTAINERS, N_IDLE_UNITS, N_UNITS, StandIn
from bench.recorders import rss_bytes, wait_for_slot, wait_until_settled
from bench.storage import DAY_SLOTS, PACK_SLOTS, allocated
from bench.table import print_table, spread
from harness.daemon import Daemon
from harness.host.cgroups import new_cgroup
from harness.results.stored import pack_root

WINDOW_S = 20
N_CHURNING, CHURN_ROUNDS = 20, 150
VITALS = {
    "rss_bytes": "resident memory",
    "throttled_percent": "throttling",
    "cpu_pressure_percent": "pressure",
    "disk_read_bytes": "disk bytes",
}


def next_slot(daemon: Daemon, n_more: int = 0) -> int:
    """Returns just after a slot's file has appeared."""
    number = len(daemon.slot_files("load")) + n_more
    time.sleep(max(n_more - 0.5, 0))
    return wait_for_slot(daemon, number)


def cost_percent(daemon: Daemon, n_windows: int) -> list[float]:
    """The daemon, its helpers and its BPF programs, in percent of a core."""
    assert daemon.process
    pid, shares = daemon.process.pid, []
    with bpf_stats.counting_run_time():
        next_slot(daemon)
        for _ in range(n_windows):
            before_s, start = daemon.cpu_s() + bpf_stats.run_time_s(pid), time.monotonic()
            next_slot(daemon, WINDOW_S - 1)
            used_s = daemon.cpu_s() + bpf_stats.run_time_s(pid) - before_s
            shares.append(100 * used_s / (time.monotonic() - start))
    return shares


def mib(daemon: Daemon) -> float:
    assert daemon.process
    return rss_bytes(daemon.process.pid) / (1 << 20)


def churn(daemon: Daemon, host: StandIn, n_rounds: int) -> str:
    """The daemon's memory in each third of the time."""
    sizes = []
    for _ in range(n_rounds):
        host.run_containers(N_CHURNING)
        sizes.append(mib(daemon))
    thirds = [sizes[i * n_rounds // 3 : (i + 1) * n_rounds // 3] for i in range(3)]
    return ", ".join(f"{statistics.median(third):.1f}" for third in thirds)


def packed_mb_a_day(daemon: Daemon, slots: range) -> float:
    for number, file in enumerate(daemon.slot_files("load")):
        if number not in slots:
            file.unlink()
    pack_root(daemon.root)
    packs = list((daemon.root / "profile-load").glob("pack-*"))
    return allocated(packs) / len(slots) * DAY_SLOTS / 1e6


def measure(daemon: Daemon, host: StandIn, n_slots: int) -> tuple[dict[str, str], list[str]]:
    daemon.ctl("enable", "load", "--cgroup", host.top.path)
    first = wait_until_settled(daemon) + 1
    n_windows = max(n_slots // WINDOW_S, 1)
    cells = {"Own cost, % of a core": spread(cost_percent(daemon, n_windows), 2)}
    slots = range(first, first + n_windows * WINDOW_S)
    cells["Memory, MiB"] = f"{mib(daemon):.1f}"
    cells["BPF's memory, MiB"] = f"{daemon.status()['daemon']['bpf_bytes'] / (1 << 20):.1f}"
    options = ["--slots", f"{slots[0]}-{slots[-1]}", "--format", "json"]
    rows = json.loads(daemon.ctl("services", "load", *options).stdout)
    cells["Services that ran"] = str(len(rows))
    cells["Samples a second"] = f"{sum(row['samples'] for row in rows) / len(slots):.0f}"
    lacking = [name for key, name in VITALS.items() if all(row[key] is None for row in rows)]

    host.replace_loops()
    next_slot(daemon, 5)
    n_windows = max(n_windows // 3, 1)
    cells["Own cost if no service starts programs"] = spread(cost_percent(daemon, n_windows), 2)
    host.add_idle(9 * N_IDLE_UNITS, 9 * N_IDLE_CONTAINERS)
    next_slot(daemon, 10)
    label = "The same with ten times the idle services"
    cells[label] = spread(cost_percent(daemon, n_windows), 2)
    n_rounds = max(CHURN_ROUNDS * n_slots // PACK_SLOTS, 3)
    label = f"Memory in each third of {n_rounds * N_CHURNING:,} short containers, MiB"
    cells[label] = churn(daemon, host, n_rounds)
    cells["Samples lost"] = str(daemon.target("load")["lost"])
    daemon.stop()
    cells["Disk, packed, MB a day"] = f"{packed_mb_a_day(daemon, slots):.0f}"
    symbols = allocated(list((daemon.root / "profile-load/symbols").iterdir()))
    cells["Symbol files, MB"] = f"{symbols / 1e6:.0f}"
    return cells, lacking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=PACK_SLOTS, help="how many seconds to record")
    n_slots = parser.parse_args().slots
    top = new_cgroup()
    assert top, "this needs a writable cgroup2 file system"
    with tempfile.TemporaryDirectory(prefix="profd-") as folder:
        Path(folder).chmod(0o755)
        host, daemon = StandIn(top, Path(folder)), Daemon(Path(folder))
        try:
            host.fill()
            places = {"docker_dirs": [str(host.docker)]}
            daemon.start(slot_duration="1s", pack_after="never", containers=places)
            cells, lacking = measure(daemon, host, n_slots)
        finally:
            daemon.stop()
            host.close()
    notes = (
        f"\nA subtree of {N_UNITS} units and {N_CONTAINERS} containers, 20 of them busy, at 99 Hz."
    )
    lacks = ", ".join([*lacking, "stolen time"])
    print_table("The whole host", {"profd": cells}, f"{notes} It lacks: {lacks}.")


main()
