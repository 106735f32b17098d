import secrets
import tempfile
from pathlib import Path

import pytest

from harness.fleet import Host, relay_to
from harness.outside.clickhouse import cluster_settings, two_shards, zookeeper
from harness.profctl import profctl
from harness.results.folded import Folded


@pytest.fixture(scope="session")
def servers():
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        Path(name).chmod(0o755)
        with two_shards(Path(name)) as shards:
            yield shards


class Fleet:
    def __init__(self, folder, shards):
        self.folder, self.shards, self.hosts = folder, shards, []
        self.database = f"d{secrets.token_hex(4)}"
        self.clickhouse = cluster_settings(shards, self.database)
        self.url = f"{shards[0].url}?database={self.database}"

    def host(self, name, clickhouse=None, **settings):
        """`clickhouse` has keys that differ from the fleet's."""
        clickhouse = {**self.clickhouse, **(clickhouse or {})}
        clickhouse = {key: value for key, value in clickhouse.items() if value}
        self.hosts.append(Host(self.folder / name, clickhouse, "tsan", **settings))
        return self.hosts[-1]

    def ctl(self, *arguments, **options):
        return profctl("--fleet", self.url, *arguments, **options)

    def local(self, *arguments, hosts=None):
        """The same question, put to the hosts' folders."""
        roots = [host.root for host in hosts or self.hosts if host.root.exists()]
        return profctl(*(f"--dir={root}" for root in roots), *arguments)

    def folded(self, *arguments):
        return Folded(self.ctl("dump", "--format=folded", *arguments).stdout)

    def local_folded(self, *arguments, hosts=None):
        return Folded(self.local("dump", "--format=folded", *arguments, hosts=hosts).stdout)

    def sql(self, statement, shard=0):
        return self.shards[shard].sql(statement.replace("DB.", f"{self.database}."))


@pytest.fixture
def fleet(folder, servers):
    """A new database with its tables, on two shards."""
    for shard in servers:
        shard.start()
    fleet = Fleet(folder, servers)
    fleet.host("admin").init()
    yield fleet
    for host in fleet.hosts:
        host.close()


@pytest.fixture
def zoo_fleet(folder):
    """Two servers of its own that can replicate, with no tables yet."""
    with zookeeper(folder / "zookeeper") as port, two_shards(folder, port) as replicas:
        fleet = Fleet(folder, replicas)
        yield fleet
        for host in fleet.hosts:
            host.close()


@pytest.fixture
def relay(fleet):
    with relay_to(fleet.shards[0].url) as relay:
        yield relay
