"""Private ClickHouse servers on loopback. Each is a shard of the cluster "test", and of "reversed",
which lists them the other way round. In "copies" they are the replicas of one shard."""

import contextlib
import os
import socket
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from harness import TESTS
from harness.profctl import run
from harness.waiting import TIMEOUT_S, wait_until

SERVER = "usr/sbin/clickhouse-server"
# A proxy that the machine has set is not for loopback.
os.environ["no_proxy"] = "127.0.0.1"

CONFIG = """<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http}</http_port><https_port>{https}</https_port><tcp_port>{tcp}</tcp_port>
<openSSL><server>
  <certificateFile>{folder}/../cert.pem</certificateFile>
  <privateKeyFile>{folder}/../key.pem</privateKeyFile>
  <verificationMode>none</verificationMode>
</server></openSSL>
<path>{folder}/data/</path><tmp_path>{folder}/tmp/</tmp_path>
<users_config>users.xml</users_config><default_profile>default</default_profile>
<mark_cache_size>268435456</mark_cache_size>
<remote_servers>{clusters}</remote_servers>
{replication}
</yandex>"""
REPLICA = "<replica><host>127.0.0.1</host><port>{}</port></replica>"
REPLICATION = """<zookeeper><node><host>127.0.0.1</host><port>{zookeeper}</port></node></zookeeper>
<interserver_http_host>127.0.0.1</interserver_http_host>
<interserver_http_port>{port}</interserver_http_port>
<macros><shard>1</shard><replica>{port}</replica></macros>"""
ZOOKEEPER = """dataDir={folder}
clientPortAddress=127.0.0.1
clientPort={port}
admin.enableServer=false
forceSync=no
"""
PASSWORD = "s3cret:p@ss word"
USER = """<{0}><password>{1}</password><networks><ip>127.0.0.1</ip></networks>
<profile>{2}</profile><quota>default</quota></{0}>"""
USERS = f"""<yandex>
<profiles>
  <default>
    <connect_timeout_with_failover_ms>5000</connect_timeout_with_failover_ms>
    <background_pool_size>2</background_pool_size>
  </default>
  <reading><readonly>2</readonly></reading>
  <limited>
    <send_progress_in_http_headers>1</send_progress_in_http_headers>
    <http_headers_progress_interval_ms>0</http_headers_progress_interval_ms>
    <max_rows_to_group_by>2</max_rows_to_group_by>
  </limited>
</profiles>
<users>
  {USER.format("default", "", "default")}
  {USER.format("writer", PASSWORD, "default")}
  {USER.format("reader", PASSWORD, "reading")}
  {USER.format("limited", PASSWORD, "limited")}
</users>
<quotas><default/></quotas>
</yandex>"""


def server_command() -> list[str]:
    """Debian 13 has no ClickHouse, so there install-packages has unpacked Debian 12's."""
    if Path("/", SERVER).exists():
        return [f"/{SERVER}"]
    root = run(TESTS / "unpack-package", "--folder", "clickhouse-server").stdout.strip()
    libraries = f"{root}/usr/lib/x86_64-linux-gnu:{root}/lib/x86_64-linux-gnu"
    return ["env", f"LD_LIBRARY_PATH={libraries}", f"{root}/{SERVER}"]


def free_ports(n_ports: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(n_ports)
        ]
        ports = [s.getsockname()[1] for s in sockets]
    return ports


def describe_clusters(tcp_ports: list[int]) -> str:
    replicas = [REPLICA.format(port) for port in tcp_ports]
    shards = [f"<shard>{replica}</shard>" for replica in replicas]
    return (
        f"<test>{''.join(shards)}</test><reversed>{''.join(reversed(shards))}</reversed><copies>"
        f"<shard><internal_replication>true</internal_replication>{''.join(replicas)}</shard></copies>"
    )


class Shard:
    def __init__(
        self, folder: Path, ports: list[int], tcp_ports: list[int], zookeeper: int | None
    ) -> None:
        http, https, interserver, tcp = ports
        self.folder = folder
        self.url = f"http://127.0.0.1:{http}"
        self.https_url = f"https://127.0.0.1:{https}"
        self.certificate = folder.parent / "cert.pem"
        self.process: subprocess.Popen[bytes] | None = None
        parts = {
            "clusters": describe_clusters(tcp_ports),
            "replication": REPLICATION.format(zookeeper=zookeeper, port=interserver)
            * bool(zookeeper),
        }
        folder.mkdir()
        (folder / "users.xml").write_text(USERS)
        (folder / "config.xml").write_text(
            CONFIG.format(folder=folder, http=http, https=https, tcp=tcp, **parts)
        )

    def start(self) -> None:
        if self.process:
            return
        with (self.folder / "log").open("ab") as log:
            command = [*server_command(), f"--config-file={self.folder}/config.xml"]
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_until(self.answers, "ClickHouse to answer")

    def answers(self) -> bool:
        assert self.process and self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.sql("SELECT 1") == "1"
        except OSError:
            return False

    def kill(self) -> None:
        """An orderly end takes 9 seconds."""
        process, self.process = self.process, None
        if process:
            process.kill()
            process.wait()

    def sql(self, statement: str) -> str:
        try:
            with urllib.request.urlopen(self.url, statement.encode(), 5 * TIMEOUT_S) as answer:
                return str(answer.read().decode(errors="replace").strip())
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read().decode(errors="replace")) from None


@contextlib.contextmanager
def zookeeper(folder: Path) -> Iterator[int]:
    """Gives its port."""
    [port] = free_ports(1)
    folder.mkdir()
    (folder / "zoo.cfg").write_text(ZOOKEEPER.format(folder=folder, port=port))
    main = "org.apache.zookeeper.server.ZooKeeperServerMain"
    command = ["java", "-Xmx128m", "-cp", "/usr/share/java/zookeeper.jar", main, "zoo.cfg"]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )

    def answers() -> bool:
        assert process.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 2) as s:
            s.sendall(b"srvr")
            return b"Zookeeper version" in s.recv(100)
        return False

    try:
        wait_until(answers, "ZooKeeper to answer")
        yield port
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def two_shards(folder: Path, zookeeper: int | None = None) -> Iterator[list[Shard]]:
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", folder / "key.pem"),
        *("-out", folder / "cert.pem"),
    )
    ports = free_ports(8)
    shards = [Shard(folder / f"shard{i}", ports[i::2], ports[6:], zookeeper) for i in range(2)]
    try:
        for shard in shards:
            shard.start()
        yield shards
    finally:
        for shard in shards:
            shard.kill()


def cluster_settings(shards: list[Shard], database: str) -> dict[str, object]:
    """The value of fleet.clickhouse."""
    nodes = [shard.url for shard in shards]
    return {"url": nodes[0], "database": database, "cluster": "test", "nodes": nodes}
