"""Replays an hour of a fleet into two ClickHouse shards: PYTHONPATH=tests python3 -m bench.fleet"""

import argparse
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.table import print_table, spread
from harness import BUILD
from harness.fleet import Host
from harness.outside.clickhouse import Shard, cluster_settings, two_shards
from harness.profctl import profctl, run
from harness.results.folded import Folded

HOUR = 3600
HZ = 99
N_GROUPS = 10
# make-history's hour starts at midnight.
THE_HOUR = ["--since=2026-03-01T00:00:00Z", "--until=2026-03-01T01:00:00Z"]
QUERIES = {
    "Flame graph: the hour, all hosts": ["dump", "--format=svg", *THE_HOUR],
    "Flame graph: the hour, a tenth": ["dump", "--format=svg", "--label=group=0", *THE_HOUR],
    "Flame graph: the hour, one host": ["dump", "--format=svg", "--host=host-0", *THE_HOUR],
    "Flame graph: a minute, all hosts": ["dump", "--format=svg"],
    "Timeline: the hour, all hosts": ["timeline", *THE_HOUR],
    "Diff: the hour, one host and the rest": ["diff", "--baseline-host=host-0", *THE_HOUR],
}


@dataclass
class Cost:
    wall_s: float = 0
    servers_cpu_s: float = 0
    clients_cpu_s: float = 0


def cpu_s(shard: Shard) -> float:
    assert shard.process
    fields = Path(f"/proc/{shard.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def measured(shards: list[Shard]) -> Iterator[Cost]:
    def so_far() -> tuple[float, float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), sum(map(cpu_s, shards)), children.ru_utime + children.ru_stime

    cost, before = Cost(), so_far()
    yield cost
    cost.wall_s, cost.servers_cpu_s, cost.clients_cpu_s = (
        now - then for now, then in zip(so_far(), before, strict=True)
    )


def total(shards: list[Shard], value: str, tables: str = "%") -> int:
    sql = (
        f"SELECT sum({value}) FROM system.parts "
        f"WHERE active AND database = 'profd' AND table LIKE '{tables}'"
    )
    return sum(int(shard.sql(sql)) for shard in shards)


def make_hosts(
    top: Path, shards: list[Shard], database: str, n_hosts: int, n_slots: int
) -> list[Host]:
    def make(i: int) -> Host:
        labels = {"group": str(i % N_GROUPS)}
        host = Host(top / f"host-{i}", cluster_settings(shards, database), labels=labels)
        run(BUILD / "tests/tools/make-history", "packed", host.root, n_slots, f"host-{i}")
        return host

    top.mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        hosts = list(pool.map(make, range(n_hosts)))
    hosts[0].init()
    return hosts


def replay(top: Path, shards: list[Shard], database: str, n_hosts: int, n_slots: int) -> Cost:
    hosts = make_hosts(top / database, shards, database, n_hosts, n_slots)
    with measured(shards) as cost, ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(Host.push, hosts))
    shutil.rmtree(top / database)
    return cost


def describe(cost: Cost, n_hosts: int, n_slots: int) -> dict[str, str]:
    n_rows = n_hosts * n_slots
    return {
        "Wall, s": f"{cost.wall_s:.1f}",
        "Slots (rows) a second": f"{n_rows / cost.wall_s:.0f}",
        "Samples a second": f"{n_rows * HZ / cost.wall_s:.0f}",
        "ClickHouse's CPU, ms a host": f"{1000 * cost.servers_cpu_s / n_hosts:.1f}",
        "The pusher's CPU, ms a host": f"{1000 * cost.clients_cpu_s / n_hosts:.1f}",
    }


def report_size(shards: list[Shard], n_samples: int) -> None:
    sizes = {
        name: {
            "Rows": str(total(shards, "rows", tables)),
            "Bytes a sample": f"{total(shards, 'bytes_on_disk', tables) / n_samples:.2f}",
        }
        for name, tables in (("slots", "slots%"), ("stacks", "stacks%"), ("all", "%"))
    }
    print_table("On disk, as the replay left it", sizes)


def report_queries(shards: list[Shard], n_runs: int) -> None:
    columns: dict[str, dict[str, str]] = {"Wall, s": {}, "ClickHouse's CPU, s": {}}
    for name, words in QUERIES.items():
        costs = []
        for _ in range(n_runs):
            with measured(shards) as cost:
                profctl("--fleet", shards[0].url, *words, timeout=600)
            costs.append(cost)
        columns["Wall, s"][name] = spread([c.wall_s for c in costs], 2)
        columns["ClickHouse's CPU, s"][name] = spread([c.servers_cpu_s for c in costs], 2)
    print_table("Query", columns, "The goal for a service's hour as a flame graph is 2 s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=200, help="each keeps one core busy")
    parser.add_argument("--runs", type=int, default=3, help="how often each query is made")
    options = parser.parse_args()
    n_hosts = options.hosts

    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        top = Path(name)
        top.chmod(0o755)
        with two_shards(top) as shards:
            pushes = {
                title: describe(replay(top, shards, database, n_hosts, n), n_hosts, n)
                for title, database, n in (("A minute", "minute", 60), ("An hour", "profd", HOUR))
            }
            print_table(f"Pushing from {n_hosts} hosts", pushes)
            report_size(shards, n_hosts * HOUR * HZ)
            report_queries(shards, options.runs)
            everything = ["--fleet", shards[0].url, "dump", "--format=folded", *THE_HOUR]
            folded = Folded(profctl(*everything, timeout=600).stdout)
            assert folded.total == n_hosts * HOUR * HZ, folded.total
            print(f"All {folded.total} samples are there, in {len(folded.counts)} stacks.")


if __name__ == "__main__":
    main()
