"""Cgroups of a run's own."""

import os
from pathlib import Path

from harness.host.keeper import new_cgroup_name
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process


class Cgroup:
    def __init__(self, mount: str, path: str) -> None:
        self.mount, self.path = mount, path
        self.folder = Path(mount + path)
        self.folder.mkdir()

    def child(self, name: str) -> "Cgroup":
        return Cgroup(self.mount, f"{self.path}/{name}")

    def add(self, process: Process) -> Process:
        (self.folder / "cgroup.procs").write_text(str(process.pid))
        return process

    def wrapper(self) -> list[object]:
        """Words that, put before a command, start it in this cgroup."""
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', self.folder / "cgroup.procs"]

    def cpu_s(self) -> float:
        """The CPU time of all that has run in it."""
        return int((self.folder / "cpu.stat").read_text().split()[1]) / 1e6

    def remove(self) -> None:
        (self.folder / "cgroup.kill").write_text("1")
        events = self.folder / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), "the cgroup to empty")
        for path, _, _ in os.walk(self.folder, topdown=False):
            os.rmdir(path)


def new_cgroup() -> Cgroup | None:
    """None if there is no writable cgroup2 file system."""
    mounts = run("findmnt", "-n", "-t", "cgroup2", "-o", "TARGET", status=None).stdout.split()
    if not mounts or not os.access(mounts[0], os.W_OK):
        return None
    return Cgroup(mounts[0], f"/{new_cgroup_name()}")
