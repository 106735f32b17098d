"""Debian's programs at work. Each function sets one going, with a load if it is a server."""

import os
import signal
import socket
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import SOURCE, TESTS
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
NOBODY: dict[str, Any] = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
LONG_S = 100_000
NGINX = """
daemon off; worker_processes 2; pid {folder}/nginx.pid;
events {{}}
http {{
  access_log off; gzip on; gzip_types *; keepalive_requests 20;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{
    listen 127.0.0.1:{port} ssl; root {folder};
    ssl_certificate {folder}/cert.pem; ssl_certificate_key {folder}/key.pem;
  }}
}}
"""


class Stage:
    def __init__(self, folder: Path, exits: ExitStack, on_held: Callable[[Process], None]) -> None:
        self.folder, self.exits, self.on_held = folder, exits, on_held

    def start(self, *command: object, **options: Any) -> Process:
        """Starts a process that is not recorded."""
        process = Process(*command, stdout=subprocess.DEVNULL, **options)
        self.exits.callback(process.kill)
        return process

    def record(self, *command: object, **options: Any) -> Process:
        """Starts the process that is recorded, from its first instruction."""
        process = self.start("sh", "-c", 'read -r _; exec "$@"', "sh", *command, **options)
        self.on_held(process)
        return process.go()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def wait_for_port(port: int) -> None:
    def listens() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens, f"a server on port {port}")


def browse(stage: Stage, port: int, *paths: str, scheme: str = "http") -> None:
    wait_for_port(port)
    for path in paths:
        options = ["-t1", "-c2", f"-d{LONG_S}", "-H", "Accept-Encoding: gzip"]
        stage.start("wrk", *options, f"{scheme}://127.0.0.1:{port}{path}")


def redis(stage: Stage) -> None:
    path = stage.folder / "redis.sock"
    stage.record("redis-server", "--port", 0, "--unixsocket", path, "--dir", stage.folder)
    wait_until(path.exists, "redis-server to listen")
    stage.start("redis-benchmark", "-s", path, "-n", 20_000, "-r", 10_000, "-P", 8, "-q", "-l")


def nginx(stage: Stage) -> None:
    folder = stage.folder
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem"]
    run("openssl", "req", "-x509", *key, "-subj", "/CN=test", "-out", "cert.pem", cwd=folder)
    (folder / "index.html").write_text((SOURCE / "docs/testing.md").read_text())
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder, port=port))
    stage.record("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf")
    wait_until((folder / "nginx.pid").exists, "nginx to listen")
    stage.start(
        "wrk", "-t1", f"-d{LONG_S}", "-H", "Accept-Encoding: gzip", f"https://127.0.0.1:{port}/"
    )


def start_postgres(stage: Stage) -> list[object]:
    """Returns the options that a client needs."""
    data = stage.folder / "data"
    stage.folder.chmod(0o777)
    run(POSTGRES / "initdb", "--no-sync", "-U", "bench", data, **NOBODY)
    options = ["-D", data, "-k", stage.folder, "-h", "", "-c", "fsync=off"]
    server = stage.record(POSTGRES / "postgres", *options, stderr=subprocess.DEVNULL, **NOBODY)
    # Its children have sessions of their own, which killing its group would not reach.
    stage.exits.callback(server.popen.wait)
    stage.exits.callback(server.popen.send_signal, signal.SIGQUIT)
    where: list[object] = ["-h", stage.folder, "-U", "bench"]
    wait_until(lambda: not run(POSTGRES / "pg_isready", *where, status=None).returncode, "postgres")
    run(POSTGRES / "pgbench", *where, "-i", "-s", 2, "postgres")
    return where


def postgres(stage: Stage) -> None:
    where = start_postgres(stage)
    load = ["-c", 4, "-T", LONG_S, "postgres"]
    stage.start(POSTGRES / "pgbench", *where, *load, stderr=subprocess.DEVNULL)


def xz(stage: Stage) -> None:
    stage.record("xz", "-T2", "-c", *sorted(POSTGRES.iterdir()) * 100)


def make(stage: Stage) -> None:
    run("cmake", "-S", SOURCE, "-B", stage.folder / "build", "-G", "Unix Makefiles")
    stage.record("make", "-j4", "-C", stage.folder / "build", env={"PATH": os.environ["PATH"]})


def node(stage: Stage) -> None:
    stage.record("node", TESTS / "workloads/jit/shop.js", LONG_S)


def java(stage: Stage) -> None:
    stage.record("java", TESTS / "workloads/jit/Shop.java", LONG_S)


PROGRAMS = {program.__name__: program for program in (redis, nginx, postgres, xz, make, node, java)}
