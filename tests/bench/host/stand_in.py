"""A cgroup subtree that stands in for a host, with units and Docker's containers."""

import itertools
import json
import secrets
import subprocess
import sys
from pathlib import Path

from bench.loads import THREADED_PYTHON
from harness import SOURCE
from harness.host.cgroups import Cgroup
from harness.outside.redis import Redis
from harness.workloads import Process, build_workload

N_UNITS, N_CONTAINERS = 200, 50
N_IDLE_UNITS, N_IDLE_CONTAINERS = 184, 46
QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n limit 300000)
    select count(distinct hex(i * i % 9973)) from n"""
PERL = r"while (1) { my %h = map { $_ => sprintf('%x', $_) } 1..9999; join ',', sort values %h }"
AWK = 'BEGIN { for (;;) { n[i++ % 9973] = sprintf("%g", sqrt(i)) } }'
INTERPRETERS: list[list[object]] = [
    [sys.executable, "-c", THREADED_PYTHON],
    ["perl", "-e", PERL],
    ["awk", AWK],
]


def again(command: str, *arguments: object) -> list[object]:
    return ["sh", "-c", f"while {command}; do :; done", *arguments]


def busy_commands(folder: Path) -> list[list[object]]:
    """With two redis servers and their clients, these are the 20 active services."""
    data = Path(sys.executable).resolve()
    return [
        INTERPRETERS[0],
        *INTERPRETERS,
        again('sqlite3 :memory: "$0"', QUERY),
        again('xz -c "$0"', data),
        again('gzip -c "$0"', data),
        again('zstd -19 -c "$0"', data),
        again("openssl speed -seconds 60 rsa2048"),
        again('gcc -O2 -D_GNU_SOURCE -S -o - "$0"', SOURCE / "tests/workloads/family.c"),
        again('grep -rP "\\w+_fn\\b" "$0"', SOURCE / "daemon"),
        ["sha256sum", "/dev/zero"],
        ["dd", "if=/dev/urandom", "of=/dev/null"],
        [build_workload("deep"), folder / "cycles"],
        [build_workload("split"), 1e6],
        [build_workload("busy"), 1e6],
    ]


class StandIn:
    def __init__(self, top: Cgroup, folder: Path) -> None:
        self.top, self.folder = top, folder
        self.slice = top.child("system.slice")
        self.docker = folder / "docker"
        self.processes: list[Process] = []
        self.servers: list[Redis] = []
        self.loops: list[tuple[Cgroup, Process]] = []
        self.n_made = 0

    def unit(self) -> Cgroup:
        self.n_made += 1
        return self.slice.child(f"service-{self.n_made}.service")

    def container(self) -> Cgroup:
        self.n_made += 1
        digits = secrets.token_hex(32)
        record = self.docker / "containers" / digits / "config.v2.json"
        record.parent.mkdir(parents=True)
        config = {"Image": f"shop/app-{self.n_made}:1", "Env": [f"K{i}=v" for i in range(200)]}
        record.write_text(json.dumps({"Name": f"/container-{self.n_made}", "Config": config}))
        return self.slice.child(f"docker-{digits}.scope")

    def start(self, cgroup: Cgroup, *command: object) -> Process:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return Process(*cgroup.wrapper(), *command, **quiet).go()

    def add_idle(self, n_units: int, n_containers: int) -> None:
        for make in [self.unit] * n_units + [self.container] * n_containers:
            self.processes.append(self.start(make(), "sleep", "infinity"))

    def fill(self) -> None:
        for load in (["-t", "get", "-l"], ["-t", "set,lpush,lrange_100", "-r", "9999", "-l"]):
            (folder := self.folder / f"redis-{len(self.servers)}").mkdir()
            self.servers.append(redis := Redis(folder).__enter__())
            self.unit().add(redis.server)
            self.unit().add(redis.load(*load))
        for i, command in enumerate(busy_commands(self.folder)):
            cgroup = self.container() if i < N_CONTAINERS - N_IDLE_CONTAINERS else self.unit()
            self.processes.append(self.start(cgroup, *command))
            if command[0] == "sh":
                self.loops.append((cgroup, self.processes[-1]))
        self.add_idle(N_IDLE_UNITS, N_IDLE_CONTAINERS)
        assert self.n_made == N_UNITS + N_CONTAINERS

    def replace_loops(self) -> None:
        """Gives the services that start program after program a lasting one instead."""
        for (cgroup, loop), command in zip(self.loops, itertools.cycle(INTERPRETERS)):
            loop.kill()
            self.processes.append(self.start(cgroup, *command))

    def run_containers(self, n: int) -> None:
        """Starts containers that each work for a moment, and removes them."""
        cgroups = [self.container() for _ in range(n)]
        for process in [self.start(cgroup, build_workload("busy"), 0.02) for cgroup in cgroups]:
            process.wait()
        for cgroup in cgroups:
            cgroup.remove()

    def close(self) -> None:
        for redis in self.servers:
            redis.__exit__()
        for process in self.processes:
            process.kill()
        self.top.remove()
