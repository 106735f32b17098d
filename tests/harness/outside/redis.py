"""Debian's redis-server on a private Unix socket, and a load for it."""

import subprocess
from pathlib import Path

from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process


class Redis:
    def __init__(self, folder: Path) -> None:
        self.socket = folder / "redis.sock"
        options = ["--port", 0, "--unixsocket", self.socket, "--dir", folder, "--save", ""]
        options += ["--enable-debug-command", "yes"]
        self.server = Process("redis-server", *options, stdout=subprocess.DEVNULL)
        self.loads: list[Process] = []

    def __enter__(self) -> "Redis":
        wait_until(self.socket.exists, "redis-server to listen")
        run("redis-cli", "-s", self.socket, "debug", "populate", 100_000)
        return self

    def __exit__(self, *exception: object) -> None:
        for process in [*self.loads, self.server]:
            process.kill()

    def load(self, *options: object) -> Process:
        """Starts redis-benchmark, with more requests than any test waits for."""
        command = ["redis-benchmark", "-s", self.socket, "-n", 100_000_000, "-q", *options]
        self.loads.append(Process(*command, stdout=subprocess.DEVNULL))
        return self.loads[-1]
